# Writes a seeded table as CSV: awk -v task=binary|multiclass|regression -v rows=N -v seed=N -f ...
#
# The target y depends on a (strongly), on b (not linearly, and b is sometimes missing) and on the
# category colour. The column noise has no effect. Regression adds noise of deviation 0.3.

# The Lehmer generator, since each awk has a rand() of its own.
function uniform() {
    state = state * 48271 % 2147483647
    return state / 2147483647
}

function normal(    radius) {
    radius = sqrt(-2 * log(uniform()))
    return radius * cos(6.283185307179586 * uniform())
}

function target(score) {
    if (task == "regression")
        return sprintf("%.5f", score)
    if (task == "binary")
        return score > 0 ? "yes" : "no"
    return score < -1 ? "low" : score < 1 ? "middle" : "high"
}

BEGIN {
    state = 1 + seed * 7919
    split("red green blue grey", colours)
    split("1 -1 0.5 -0.5", effects)
    print "a,b,colour,noise,y"
    for (row = 0; row < rows; row++) {
        a = normal()
        b = normal()
        level = 1 + int(4 * uniform())
        noise = normal()
        score = 2 * a + sin(2 * b) + effects[level] + 0.3 * normal()
        shown_b = uniform() < 0.05 ? "" : sprintf("%.5f", b)
        printf "%.5f,%s,%s,%.5f,%s\n", a, shown_b, colours[level], noise, target(score)
    }
}
