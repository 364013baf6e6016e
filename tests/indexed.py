"""Files of scores as the real bgzip and tabix write them."""

import shutil
import subprocess

from tests.needs import require

BY_POSITION = "-s 1 -b 2 -e 2"
CADD_HEADER = "## made up\n#Chrom\tPos\tRef\tAlt\tRawScore\tPHRED\n"


def bgzipped(path, text):
    require(shutil.which("bgzip"), "bgzip and tabix: install Debian's tabix")
    path.write_bytes(subprocess.run(["bgzip"], input=text.encode(), capture_output=True, check=True).stdout)
    return path


def indexed(path, text, options=BY_POSITION):
    subprocess.run(["tabix", "-f", *options.split(), bgzipped(path, text)], check=True)
    return path
