"""The page about a model, in a browser. page.sh runs this in an empty folder."""

import json
import os
import subprocess
import unittest

import numpy as np
import pandas as pd
from browser import BrowserTest
from selenium.webdriver import ActionChains
from selenium.webdriver.support.ui import Select

PLOT_COLOUR = "0072b2"
MARKUP = "</script><img src=x onerror=alert(1)>é"

random = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "size": random.normal(size=1500),
        MARKUP: random.choice(["plain", MARKUP], 1500),
        "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 900, 1500), "D"),
    }
)
SCORE = (
    2 * TABLE["size"]
    + (TABLE[MARKUP] == MARKUP)
    + (TABLE.day.dt.year == 2022)
    + random.normal(0, 0.5, 1500)
)


def covey(*words):
    return json.loads(
        subprocess.run(
            [os.environ["COVEY"], *words, "--json", "--quiet"], check=True, stdout=subprocess.PIPE
        ).stdout
    )


class ModelPageTest(BrowserTest):
    def tearDown(self):
        super().tearDown()
        self.assertEqual(self.page.all("img"), [])
        self.assertNotRegex(self.page.one("main").text, r"NaN|undefined|e\+0?\d")

    def show(self, y, *options, rows=slice(1000, None)):
        TABLE.assign(y=y)[:1000].to_csv("train.csv", index=False)
        TABLE.assign(y=y)[rows].to_csv("test.csv", index=False)
        covey(
            "train",
            "train.csv",
            "--target=y",
            "-o",
            "model.h5",
            "--member=gbt:trees=50",
            "--member=linear",
            "--folds=2",
            *options,
        )
        scores = covey("eval", "model.h5", "test.csv", "-o", "model.html")
        self.page.open("model.html")
        return scores

    def data(self):
        return json.loads(self.page.texts("script.evidence")[0])

    def assert_plots(self, within, count):
        canvases = [
            f'{within} canvas[aria-label="{each.get_attribute("aria-label")}"]'
            for each in self.page.all(f"{within} canvas")
        ]
        self.assertEqual(len(canvases), count)
        for canvas in canvases:
            self.assertGreater(self.page.stripes(canvas, PLOT_COLOUR), 0, canvas)

    def test_two_classes(self):
        scores = self.show(np.where(SCORE > 1, "yes", MARKUP))
        self.assertIn(f"{scores['auc']:.5f}auc", self.page.texts("#scores li"))
        self.assertEqual(self.page.table("#importances")[0]["Feature"], "size")
        self.assertEqual(
            self.page.texts("#confusion td"), [str(n) for n in np.ravel(scores["confusion"])]
        )
        self.assertIn(MARKUP, self.page.texts("#effects h3"))
        self.assert_plots("#curves", 3)
        self.assert_plots("#effects", 2)
        _, hits, misses, _ = np.transpose([[0] * 4, *self.data()["curves"][1]])
        area = np.sum(np.diff(misses) * (hits[1:] + hits[:-1]) / 2) / hits[-1] / misses[-1]
        self.assertAlmostEqual(area, scores["auc"], 2)
        ActionChains(self.page.driver).move_to_element(self.page.one("#curves canvas")).perform()
        self.assertRegex(self.page.one("#tooltip").text, r"came true: [\d.]+%\n\d+ rows?")

    def test_another_class_is_picked(self):
        self.show(pd.cut(SCORE, [-99, 0, 2, 99], labels=["low", "fair", "high"]))
        before = self.page.picture("#effects canvas")
        Select(self.page.one(".chooser select")).select_by_visible_text("low")
        self.page.settle()
        self.assertEqual(self.page.texts("#effects h2"), ["Effects on “low”"])
        self.assertNotEqual(self.page.picture("#effects canvas"), before)

    def test_many_classes_and_one_row(self):
        self.show(pd.qcut(SCORE, 35, labels=[f"c{i}" for i in range(35)]), rows=slice(1000, 1001))
        self.assertEqual(self.page.texts("#confusion h2"), ["The most common mistakes"])
        self.assertIn("takes rows of this class", self.page.one("#curves").text)

    def test_dollars_on_a_phone(self):
        self.page.driver.set_window_size(390, 800)
        self.addCleanup(self.page.driver.set_window_size, 1280, 1000)
        scores = self.show(1e6 + 1e5 * SCORE, "--quantiles=0.1,0.9")
        self.assertIn(f"{scores['rmse']:,.0f}rmse", self.page.texts("#scores li"))
        self.assertEqual(len(self.page.table("#quantiles")), 2)
        self.assertEqual(len(self.page.all("#residuals canvas")), 3)
        self.assertTrue(
            self.page.driver.execute_script(
                "return document.documentElement.scrollWidth <= innerWidth"
            )
        )
        size = self.data()["effects"][0]
        self.assertAlmostEqual(
            np.polyfit(size["cells"], np.array(size["means"])[:, 0], 1)[0] / 2e5, 1, delta=0.1
        )


if __name__ == "__main__":
    unittest.main(verbosity=2)
