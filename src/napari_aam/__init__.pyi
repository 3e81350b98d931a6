from .core.labels import Labels as Labels
from .core.progress import Cancelled as Cancelled
from .core.progress import watching as watching
from .core.scheme import Scheme as Scheme
from .images.reading import read_image as read_image
