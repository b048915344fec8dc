"""What --help says, read independently of the manuals' generator and of the completion."""
import re

from support import ksampler

MAIN_HELP = ksampler("--help").stdout
COMMANDS = [line.split()[0] for line in
            MAIN_HELP.split("Commands:\n")[1].split("\n\n")[0].splitlines() if line[2] != " "]


def help_of(command):
    return ksampler(command, "--help").stdout


def options_of(command):
    entries = re.findall(r"^ {2,6}(-\S.*?)(?: {2}|$)", help_of(command), re.M)
    return {name for entry in entries for name in re.findall(r"(?<![\w-])--?\w[\w-]*", entry)}
