# Turns a command's --help into a man page. The environment holds NAME, SUMMARY, VERSION and RELATED.
#
# Help begins with its usage. A line that is indented by two is an item, whose meaning follows after two blanks or
# on deeper lines. What follows "Example:" is kept as it is, and all else is prose.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    while (sub(/`/, "\\fB", text))
        sub(/`/, "\\fR", text)
    sub(/^ +/, "", text)
    return "\\&" text
}

function begin_section(title, is_verbatim) {
    print ".SH " title
    print is_verbatim ? ".nf" : ".fi"
    section = title
    is_after_break = is_in_item = 0
}

function print_item(line,    gap) {
    gap = index(line, "  ")
    print ".TP"
    print "\\fB" escaped(gap ? substr(line, 1, gap - 1) : line) "\\fR"
    if (gap)
        print escaped(substr(line, gap))
    is_in_item = 1
    is_after_break = 0
}

BEGIN {
    print ".TH " toupper(ENVIRON["NAME"]) " 1 \"\" \"Doppel " ENVIRON["VERSION"] "\" \"Doppel's manual\""
    print ".nh\n.ad l\n.SH NAME"
    print ENVIRON["NAME"] " \\- " ENVIRON["SUMMARY"]
}

sub(/^Usage:/, "") { begin_section("SYNOPSIS", 1) }
/^Examples?:$/ { begin_section("EXAMPLES", 1); next }
/^$/ && section == "SYNOPSIS" { begin_section("DESCRIPTION", 0); next }
/^$/ { is_after_break = 1; next }
section != "DESCRIPTION" { print escaped($0); next }
/^  -/ && !has_options { print ".SS Options"; has_options = 1 }
/^  [^ ]/ { print_item(substr($0, 3)); next }
{
    if (is_after_break || (is_in_item && !/^ /)) {
        print ".PP"
        is_after_break = is_in_item = 0
    }
    print escaped($0)
}

END {
    begin_section("SEE ALSO", 0)
    count = split(ENVIRON["RELATED"], related, " ")
    for (i = 1; i <= count; i++)
        print ".BR " related[i] " (1)" (i < count ? "," : "")
}
