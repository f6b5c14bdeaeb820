"""`torch.utils.tensorboard` is converted from the user's own PyTorch, as a carried library is."""

from .writer import FileWriter, RecordWriter, SummaryWriter
