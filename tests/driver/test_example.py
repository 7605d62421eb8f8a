"""The bundled model, as scripts/demo uses it."""

from benchmarks.product import REPOSITORY

FASHION = REPOSITORY / "examples" / "fashion"


def test_int8_is_a_third_of_the_size_and_keeps_the_accuracy(quench):
    model = FASHION / "model.onnx"
    summary = quench.json("compile", model, "-o", "m.qm", "--calib", FASHION / "calibration.npy")
    assert summary["weight_bytes"] < model.stat().st_size / 3
    data = ("--data", FASHION / "test.npy", "--labels", FASHION / "labels.txt")
    report = quench.json("compare", model, "m.qm", *data)
    assert report["top1"]["float"] > 0.9
    assert report["top1_agreement"] >= 0.98
    assert report["outputs"][0]["sqnr_db"] > 30
