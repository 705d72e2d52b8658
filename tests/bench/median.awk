# Sorts the values too.
function median(values, count,   i, j, moved) {
    for (i = 2; i <= count; i++) {
        moved = values[i]
        for (j = i; j > 1 && values[j - 1] > moved; j--)
            values[j] = values[j - 1]
        values[j] = moved
    }
    return (values[int((count + 1) / 2)] + values[int(count / 2) + 1]) / 2
}
