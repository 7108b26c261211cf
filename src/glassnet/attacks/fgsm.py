from glassnet.attacks.search import Search


def fgsm(search: Search, steps: int = 1) -> None:
    """One step of the whole budget along the gradient (Goodfellow et al., 2015)."""
    rows = search.standing
    _, down = search.descend(search.pixels[rows], rows, search.margin)
    search.ask(search.project(search.pixels[rows] + search.epsilon * down, rows), rows)
