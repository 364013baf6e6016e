import pytest

from conatlas.cli.main import main


@pytest.fixture
def conatlas(own_store, tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder. Returns what it printed, or its error."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        with pytest.raises(SystemExit) as ended:
            main([*line.split(), "--store", str(own_store.root)])
        return str(ended.value.code or capsys.readouterr().out)

    return run
