# Reads lines of "CASE LIVE PREDICTED", one for each round. Prints each case's medians, the range of its live runs
# and its error; and then the median and the worst of the errors.

!($1 in seen) { cases[++case_count] = $1 }

{
    live[$1, ++seen[$1]] = $2 + 0
    predicted[$1, seen[$1]] = $3 + 0
}

END {
    printf "\n%-40s %8s %15s %10s %8s\n", "Makespans, s", "live", "its range", "predicted", "error"
    for (c = 1; c <= case_count; c++) {
        for (round = 1; round <= rounds; round++) {
            lives[round] = live[cases[c], round]
            predictions[round] = predicted[cases[c], round]
        }
        middle = median(lives, rounds)
        prediction = median(predictions, rounds)
        error = 100 * (prediction / middle - 1)
        errors[c] = error < 0 ? -error : error
        printf "%-40s %8.3f %+5.0f%% to %+4.0f%% %9.3f %+7.1f%%\n", cases[c], middle, 100 * (lives[1] / middle - 1),
            100 * (lives[rounds] / middle - 1), prediction, error
    }
    printf "\nMedian error %.1f%%", median(errors, case_count)
    printf ", worst %.1f%%\n", errors[case_count]
}
