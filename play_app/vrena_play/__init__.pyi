from .server import PlayServer as PlayServer
from .settings import PlaySettings as PlaySettings
