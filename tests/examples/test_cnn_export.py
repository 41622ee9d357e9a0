from examples import cnn_export


def test_both_exports_classify_as_numpy_does(tmp_path, capsys):
    cnn_export.main(["--folder", str(tmp_path / "a folder")])
    printed = capsys.readouterr().out
    assert int(printed.split()[0]) >= cnn_export.BATCH - 2
    assert printed.count("gives the same classes from C") == 2
