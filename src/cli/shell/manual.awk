# Completes the man page with what the command's own help says, so that the two cannot differ:
#
#     awk -v covey=PATH -f manual.awk covey.1.in

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    sub(/^ +/, "", text)
    return "\\&" text "\n"
}

function give_up(cause) {
    print "manual.awk: " cause >"/dev/stderr"
    exit 1
}

# popt puts two spaces or more between an option and its description, and indents what it wraps.
function option_line(line) {
    if (!match(line, /^  (-., |    )--[^ ]+/))
        return escaped(line)
    return ".TP\n.B " escaped(substr(line, 1, RLENGTH)) escaped(substr(line, RLENGTH + 1))
}

# A group of options that an earlier command has too is only referred to.
function print_group(name, title, body) {
    if (title == "Examples:")
        printf ".PP\n%s\n.RS 2\n.EX\n%s.EE\n.RE\n", title, body
    else if (body in first_with)
        printf ".PP\n%s as for\n.BR \"covey %s\" .\n", title, first_with[body]
    else
        printf ".PP\n%s\n.RS 2\n%s.RE\n", title, body
    if (!(body in first_with))
        first_with[body] = name
}

function print_command(name,    help, line, title, body) {
    help = covey " " name " --help"
    help | getline line
    sub(/^Usage: /, "", line)
    printf ".SS covey %s\n.B %s.PP\n", name, escaped(line)
    help | getline line
    printf "%s", escaped(line)
    while ((help | getline line) > 0) {
        if (line ~ /^[^ ]/) {
            if (title)
                print_group(name, title, body)
            title = line
            body = ""
        } else if (line) {
            body = body option_line(line)
        }
    }
    close(help)
    if (title != "Examples:")
        give_up(help " does not end with examples")
    print_group(name, title, body)
}

function print_commands(    overview, line, words, count) {
    overview = covey " --help"
    while ((overview | getline line) > 0)
        if (line ~ /^  [a-z]/ && split(line, words) && ++count)
            print_command(words[1])
    if (!count)
        give_up(overview " lists no commands")
}

$0 == "@COMMANDS@" { print_commands(); next }
{ print }
