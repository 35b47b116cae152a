"""The page's table of `--models`."""

from tests.analysis.builders import WITH, WITHOUT, alike, suite


def on(target, name, marks):
    table = alike(4, {WITH: [marks] * 10, WITHOUT: ["+"] * 10})
    return suite(table, name=f"{name}@{target}", run={"target": target})


def test_each_cell_has_its_own_status_and_leads_to_its_suite(report):
    models = ("<b>old</b>", "vendor/new:1")
    suites = [on(models[0], "guide", "+"), on(models[1], "guide", "+"), on(models[1], "maps", "-")]
    page = report(*suites, targets=models)
    assert page.locator(".targets th").all_inner_texts() == ["Skill", *models]
    first = [
        " ".join(text.split())
        for text in page.locator(".targets tbody tr").first.locator("td").all_inner_texts()
    ]
    assert first[:2] == ["maps", "-"] and "0% failed, hurts -100" in first[2]
    page.get_by_role("link", name="0% failed, hurts").click()
    page.wait_for_function("document.activeElement.textContent.includes('maps@vendor/new:1')")


def test_one_skill_on_one_model_has_the_table_too(report):
    page = report(on("new", "guide", "+"), targets=("new",))
    assert "no longer needed" in page.locator(".targets").inner_text()
