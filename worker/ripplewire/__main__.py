from ripplewire.cli.main import main

main()
