from pathlib import Path

import inflection

FILE = Path(__file__).with_name("banner.txt")


def write():
    FILE.write_text(inflection.titleize("spring_sale"))
