"""CSV that a spreadsheet opens as data: users' text never becomes a formula."""

import pandas as pd

from qrc_core.flat_tables import as_cell


def csv_text(table: pd.DataFrame) -> str:
    """Numbers keep every digit. The index is left out."""
    safe = table.rename(columns=as_cell)
    for index in range(safe.shape[1]):
        if safe.dtypes.iloc[index].kind == "O":
            safe.isetitem(index, safe.iloc[:, index].map(as_cell).array)
    return safe.to_csv(index=False, lineterminator="\n")
