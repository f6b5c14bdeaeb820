"""A small network trains on Paddle 1.8 as it does on PyTorch."""

from targets_under_test import matches_pytorch

_TRAINING = """
    rng = np.random.RandomState(0)
    net = nn.Sequential(
        nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2),
        nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(16, 5),
    )
    with torch.no_grad():
        for p in net.parameters():
            p.copy_(torch.tensor(rng.randn(*p.shape) * 0.3))
    optimizer = torch.optim.{}
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 6, 0.5)
    losses = []
    for step in range(20):
        batch, height, width = [(4, 8, 8), (2, 11, 6), (7, 5, 9)][step % 3]
        images = torch.tensor(rng.randn(batch, 3, height, width), dtype=torch.float32)
        loss = F.cross_entropy(net(images), torch.tensor(rng.randint(0, 5, batch)))
        optimizer.zero_grad(); loss.backward(); optimizer.step(); schedule.step()
        losses.append(loss.item())
    result = [losses, net[1].running_var, net[1].num_batches_tracked, schedule.get_last_lr()]
"""

test_twenty_steps = matches_pytorch(
    {
        "SGD": _TRAINING.format("SGD(net.parameters(), 0.1, momentum=0.9)"),
        "Adam": _TRAINING.format("Adam(net.parameters(), 0.01)"),
    },
    ["fluid"],
)
