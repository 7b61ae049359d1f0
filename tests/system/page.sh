#!/usr/bin/env bash
# The pages in headless Chromium: see page.py and model_page.py.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

command -v chromedriver >/dev/null || skip "Chromium and its driver are not installed"
/usr/bin/python3 -c 'import selenium' 2>/dev/null || skip "Selenium is not installed"

test_page_in_a_browser() {
    make_tables regression
    make_factors 200 200 200
    PYTHONPATH=$COVEY_SOURCE/tests/support time_limit=280 \
        limited /usr/bin/python3 -B "$COVEY_SOURCE/tests/system/page.py"
}

test_page_about_a_model_in_a_browser() {
    PYTHONPATH=$COVEY_SOURCE/tests/support time_limit=280 \
        limited /usr/bin/python3 -B "$COVEY_SOURCE/tests/system/model_page.py"
}

run_tests
