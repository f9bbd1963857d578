from collections import Counter

counts = Counter()
