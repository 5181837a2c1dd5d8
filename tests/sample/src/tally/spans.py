"""Spans of whole numbers, both ends included."""


def length(span):
    first, last = span
    return last - first + 1


def overlap(one, other):
    first = max(one[0], other[0])
    last = min(one[1], other[1])
    return (first, last) if first <= last else None


def merged(spans):
    result = []
    for first, last in sorted(spans):
        if result and first <= result[-1][1] + 1:
            result[-1] = (result[-1][0], max(last, result[-1][1]))
        else:
            result.append((first, last))
    return result


def halvings(number):
    count = 0
    while number > 1:
        number = number // 2
        count += 1
    return count


def initials(name):
    words = name.strip().split()
    return "".join(word[0] for word in words).upper()


def never_tested(number):
    return number + 1
