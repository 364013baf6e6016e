"""Tables as TSV for people, who open them in spreadsheets."""

import numpy as np
import pandas as pd

SMALLEST_LOG10_P = -300
FORMULA = r"^(\s*[=+\-@])"


def with_p_values(frame: pd.DataFrame) -> pd.DataFrame:
    """Put `p` in the place of each `log10_p`, which moves to the end: it stays exact where `p` stops at 1e-300."""
    logs = [name for name in frame.columns if str(name).endswith(("log10_p", "log10_q"))]
    plain = frame.assign(**{name: 10 ** np.maximum(frame[name].astype(float), SMALLEST_LOG10_P) for name in logs})
    return pd.concat([plain.rename(columns={name: name.replace("log10_", "") for name in logs}), frame[logs]], axis=1)


def to_tsv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    frame = with_p_values(frame)
    texts = {
        name: column.astype("str").str.replace(FORMULA, r"'\1", regex=True)
        for name, column in frame.items()
        if not pd.api.types.is_numeric_dtype(column)
    }
    header = frame.columns.astype("str").str.replace(FORMULA, r"'\1", regex=True).tolist()
    return frame.assign(**texts).to_csv(sep="\t", index=False, header=header, lineterminator="\n")
