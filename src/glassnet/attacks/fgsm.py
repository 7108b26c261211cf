from glassnet.attacks.search import Search


def fgsm(search: Search, steps: int = 1) -> None:
    """One step of the whole budget along the gradient (Goodfellow et al., 2015), or several that share it (Kurakin
    et al., 2017)."""
    rows = search.standing
    current = search.pixels[rows]
    for _ in range(steps):
        _, down = search.descend(current, rows, search.margin)
        holding = ~search.fallen[rows]
        current, rows = search.project(current + search.epsilon / steps * down, rows)[holding], rows[holding]
        if len(rows) == 0:
            return
    search.ask(current, rows)
