class LocalModel:
    def __init__(self, name): self.name = name
    def check(self): pass
