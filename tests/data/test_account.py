import numpy as np

from gpubench.data.account import account as account_of
from gpubench.data.source import Source, read


def account(data, **options):
    return account_of(read(Source(data, **options)))


def test_clean_data_gets_no_remarks(base):
    y = base[1]
    assert account(base) == [
        "arrays: 200 rows, 4 features; 150 rows for training, 50 held out for testing.",
        f"Label, 2 classes: 'False' ({np.sum(~y)}), 'True' ({np.sum(y)}).",
    ]


def test_every_finding_names_its_column(people):
    people.loc[:2, "height"] = np.nan
    people.loc[0, "outcome"] = "unsure"
    people.loc[0, "town"] = "NEW YORK"
    people = people.assign(year=2024, serial=np.arange(40), blank=None, notes="x")
    lines = account(people, label="outcome", drop=["notes"])
    remarks = dict(line.rstrip(".").split(": ") for line in lines[2:])
    assert remarks == {
        "Left out as asked": "'notes'",
        "Left out for having no values": "'blank'",
        "One-hot encoded (categories)": "'town' (4)",
        "Imputed from the training rows (missing values)": "'height' (3)",
        "Left out as an ID": "'serial'. --keep makes it a feature",
        "Constant, so of no use": "'year'",
        "Dwarfs the other columns unless normalized": "'income'",
        "Classes too small to split between training and test": "'unsure' (1)",
        "Kept apart though spelt nearly alike": "'NEW YORK', 'New York'",
    }


def test_control_characters_are_shown_and_not_obeyed(people):
    people["outcome"] = people["outcome"].replace("sick", "\x1b[2Jsick")
    lines = account(people.rename(columns={"town": "to\nwn"}))
    assert all(line.isprintable() for line in lines) and r"\x1b[2Jsick" in lines[1]
