from .capacity import memory as memory
from .forecasting import forecast as forecast
from .reservoir import Reservoir as Reservoir
from .series import read_series as read_series
from .shots import compare_readouts as compare_readouts
from .signals import signal as signal
from .split import Split as Split
from .stability import phases as phases
