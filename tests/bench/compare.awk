# Reads lines of "ROUND CONTENDER NAME VALUE". For each name, prints each contender's median, and the median and range
# of the first one's ratio to the best of the others in the same round.

function best_peer(round, name,   c, best) {
    for (c = 2; c <= contender_count; c++)
        if ((round, contender[c], name) in figure && (!best || figure[round, contender[c], name] < best))
            best = figure[round, contender[c], name]
    return best
}

function print_row(name,   c, round, values) {
    printf "%-30s", name
    for (c = 1; c <= contender_count; c++) {
        if (!((0, contender[c], name) in figure)) {
            printf " %14s", "-"
            continue
        }
        for (round = 0; round < rounds; round++)
            values[round + 1] = figure[round, contender[c], name]
        printf " %14.4g", median(values, rounds)
    }
    if (best_peer(0, name)) {
        for (round = 0; round < rounds; round++)
            values[round + 1] = figure[round, contender[1], name] / best_peer(round, name)
        printf " %7.2f", median(values, rounds)
        printf "  (%.2f to %.2f)", values[1], values[rounds]
    }
    print ""
}

BEGIN { contender_count = split(contenders, contender, " ") }

{ figure[$1, $2, $3] = $4 + 0 }

$1 == 0 && $2 == contender[1] { names[++name_count] = $3 }

END {
    printf "\n%-30s", title
    for (c = 1; c <= contender_count; c++)
        printf " %14s", contender[c]
    print (contender_count > 1 ? "   ratio" : "")
    for (n = 1; n <= name_count; n++)
        print_row(names[n])
}
