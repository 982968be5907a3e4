package human

// LikelyTypoOf finds the candidate that word is most likely a typo of, or "".
func LikelyTypoOf(word string, candidates []string) string {
	best := ""
	bestDistance := min(3, len(word)/2+1) // a candidate must be closer than this
	for _, candidate := range candidates {
		if distance := editDistance(word, candidate); distance < bestDistance {
			best = candidate
			bestDistance = distance
		}
	}
	return best
}

// editDistance is the Levenshtein distance, in bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			substitution := diagonal
			if a[i] != b[j] {
				substitution++
			}
			diagonal = row[j+1]
			row[j+1] = min(substitution, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
