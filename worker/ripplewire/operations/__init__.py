"""For whoever runs the service: metrics, and checks of its set-up."""
