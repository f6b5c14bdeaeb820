"""Lightning and torchmetrics give PyTorch's results in a port."""

from with_libraries import matches_pytorch_with_libraries

CASES = {
    "fit, resume and predict": """
        import pytorch_lightning as pl, torchmetrics

        class Classifier(pl.LightningModule):
            def __init__(self, width=4):
                super().__init__()
                self.save_hyperparameters()
                layers = nn.Linear(5, width), nn.BatchNorm1d(width), nn.Tanh(), nn.Linear(width, 3)
                self.net = filled(nn.Sequential(*layers)).train()
                self.accuracy = torchmetrics.Accuracy("multiclass", num_classes=3)

            def forward(self, batch):
                return self.net(batch[0])

            def training_step(self, batch, _):
                loss = F.cross_entropy(self(batch), batch[1])
                self.log("loss", loss, on_epoch=True)
                return loss

            def validation_step(self, batch, _):
                self.accuracy(self(batch), batch[1])
                self.log("accuracy", self.accuracy)

            def configure_optimizers(self):
                optimizer = torch.optim.SGD(self.parameters(), lr=0.1, momentum=0.9)
                return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)]

        data = torch.utils.data.TensorDataset(noise("x", 12, 5), torch.arange(12) % 3)
        loader = torch.utils.data.DataLoader(data, batch_size=4)
        with tempfile.TemporaryDirectory() as folder:
            options = dict(default_root_dir=folder, gradient_clip_val=0.5, log_every_n_steps=1)
            first = pl.Trainer(max_epochs=1, **options)
            first.fit(Classifier(6), loader, loader)
            saved = first.checkpoint_callback.best_model_path
            model = Classifier.load_from_checkpoint(saved)
            second = pl.Trainer(max_epochs=2, **options)
            second.fit(model, loader, loader, ckpt_path=saved)
            result = [dict(second.callback_metrics), model.state_dict()]
            result.append(second.predict(model, loader))
    """,
    "torchmetrics": """
        import torchmetrics as tm
        from torchmetrics.functional.image import structural_similarity_index_measure as ssim
        kind = dict(task="multiclass", num_classes=3)
        metrics = tm.MetricCollection([
            tm.F1Score(average="macro", **kind), tm.AUROC(**kind), tm.ConfusionMatrix(**kind),
            tm.AveragePrecision(**kind), tm.CalibrationError(**kind), tm.JaccardIndex(**kind),
        ])
        fits = tm.MetricCollection([tm.R2Score(), tm.PearsonCorrCoef(), tm.SpearmanCorrCoef()])
        for batch in "ab":
            metrics(noise(batch, 9, 3).softmax(1), torch.arange(9) % 3)
            fits(noise(batch, 9), noise(batch + "y", 9))
        images = noise("one", 1, 1, 16, 16), noise("other", 1, 1, 16, 16)
        result = [metrics.compute(), fits.compute(), ssim(*images)]
    """,
}

test_matches_pytorch = matches_pytorch_with_libraries(CASES, rtol=1e-4, atol=1e-5)
