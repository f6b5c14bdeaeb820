from importlib import import_module as _import_module

from ..._libraries.finder import tensorboard_part as _part

FileWriter = _part("writer").FileWriter
SummaryWriter = _part("writer").SummaryWriter
RecordWriter = _import_module("tensorboard.summary.writer.record_writer").RecordWriter
