"""Places on the page's Gantt chart."""


def place_of(page, across, down):
    """Return the window's x and y at these shares of the Gantt chart's area of boxes."""
    page.wait_for_function("() => gantt.boxes")
    page.locator("canvas").scroll_into_view_if_needed()
    box = page.locator("canvas").bounding_box()
    left, width, height = page.evaluate("[gantt.left, gantt.width, gantt.height]")
    return box["x"] + left + across * width, box["y"] + down * height


def point_at(page, across, down):
    page.mouse.move(*place_of(page, across, down))
