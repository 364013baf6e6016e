from docs.store_columns import PAGE, page_text


def test_the_manual_has_the_columns_that_the_schemas_declare():
    assert PAGE.read_text(encoding="utf-8") == page_text(), "run `make docs`"
