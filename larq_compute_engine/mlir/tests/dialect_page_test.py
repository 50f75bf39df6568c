from pathlib import Path

from larq_compute_engine.mlir import dialect_page


def test_the_page_is_not_stale():
    page = Path(__file__).parents[3] / "docs" / "dialect.md"
    assert page.read_text(encoding="utf-8") == dialect_page.render(), (
        "run: python -m larq_compute_engine.mlir.dialect_page > docs/dialect.md"
    )
