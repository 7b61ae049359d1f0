# A table whose target y comes from one thing that only a generated feature shows. Its noise has a
# deviation of 0.3.
#
# It takes `rows`, `seed`, the uniform() of system.sh, and `signal`: level, pair, date, text, label,
# ratio or gap. With "none" it has the columns of all, and y is noise alone.
function normal() { return sqrt(-2 * log(1 - uniform())) * cos(6.283185307 * uniform()) }
function effect(n) { return sin(n * n * 12.9898) * 1.4 }
function pick(words,    list, count) { count = split(words, list); return list[1 + int(uniform() * count)] }
function has(name) { return signal == name || signal == "none" }
function put(name, value, part) {
    header = header name ","
    line = line value ","
    if (signal != "none") y += part
}

BEGIN {
    state = 7919 * seed
    for (row = 0; row < rows; row++) {
        header = line = ""
        y = 0.3 * normal()
        put("noise", normal(), 0)
        if (has("level")) {
            shop = int(uniform() * 400)
            put("shop", "s" shop, effect(shop))
        }
        if (has("pair")) {
            from = int(uniform() * 16); to = int(uniform() * 16)
            put("from", "f" from, 0)
            put("to", "t" to, effect(16 * from + to))
        }
        if (has("date")) {
            month = 1 + int(uniform() * 12); day = 1 + int(uniform() * 28); hour = int(uniform() * 24)
            put("when", sprintf("20%02d-%02d-%02d %02d:30", 20 + uniform() * 4, month, day, hour), 2 * (hour >= 9 && hour < 17))
        }
        if (has("text")) {
            good = uniform() < 0.5
            note = pick("the a my this") " " pick("box order parcel item") " " int(uniform() * 1e6) " came " pick("today early again now")
            put("note", note " " pick(good ? "Great lovely QUICK" : "broken Awful late"), 2 * good)
        }
        if (has("label")) {
            good = uniform() < 0.5
            put("job", (good ? "Senior engineer" : "Junior engineer") " " int(uniform() * rows / 8 + 1e4 * (seed - 1)), 2 * good)
        }
        if (has("ratio")) {
            size = exp(3 * normal()); share = 1 + 0.02 * normal()
            put("debt", size * share, 0)
            put("assets", size, 50 * (share - 1))
        }
        if (has("gap")) {
            plant = int(uniform() * 40); excess = normal()
            put("plant", "p" plant, 0)
            put("heat", 300 * effect(plant) + excess, excess)
        }
        if (row == 0) print header "y"
        print line y
    }
}
