from ..._libraries.finder import tensorboard_part as _part

_summary = _part("summary")
audio = _summary.audio
histogram = _summary.histogram
hparams = _summary.hparams
image = _summary.image
pr_curve = _summary.pr_curve
scalar = _summary.scalar
text = _summary.text
video = _summary.video
