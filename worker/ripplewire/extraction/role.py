from ripplewire.core import Core
from ripplewire.service.work import Work


def work(core: Core) -> Work:
    return Work()
