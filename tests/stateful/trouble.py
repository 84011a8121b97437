"""What goes wrong during a call: at a save, or inside a body."""


def no_trouble(*point):
    return ()


class Trouble:
    """Gives the orders for each point of one call."""

    def __init__(self, world, options, meanwhile):
        """`meanwhile(account)` is what the other process does while a body waits."""
        self.world, self.options, self.meanwhile = world, options, meanwhile
        # Where this call may crash, and how likely that is at each such point.
        crashes = self.chance("crash", options.crashes)
        self.place = world.random.choice(("save", "body")) if crashes else None
        self.odds = world.random.choice((0.08, 0.2, 0.5))

    def chance(self, kind, odds):
        return kind not in self.options.without and self.world.random.random() < odds

    def __call__(self, account, process, place, moment, node):
        world = self.world
        is_step = place == "body" and world.designs[world.design].step(node) is not None
        may_hold = place == "body" and world.may_hold
        if may_hold and self.chance("hold", 0.12 if is_step else 0.01):
            self.hold(account, process, node)
        if place == self.place and self.chance("crash", 0.4 if is_step else self.odds):
            return [self.die(moment, node)]
        orders = self.mishaps(moment, node, is_step)
        for order in orders:
            world.note(order, f"{moment} {node}")
        return orders

    def mishaps(self, moment, node, is_step):
        """What a body does wrong, short of dying."""
        if is_step and moment == "entered" and self.chance("decline", 0.12):
            return ["decline"]
        return ["time out"] if is_step and self.chance("time out", 0.15) else []

    def die(self, moment, node):
        how = "kill" if self.chance("kill", self.options.real_kills) else "crash"
        self.world.note(how, f"{moment} {node or 'save'}")
        self.world.counts[f"dies in {self.world.first_name(node) or 'save'}"] += 1
        self.world.counts[f"dies {moment}"] += 1
        return how

    def hold(self, account, process, node):
        self.world.note("hold", node)
        self.world.held += [process, account]
        if self.chance("copy", 0.5):
            self.world.note("copy from a body")
            process.copy_at_point()
        self.meanwhile(account)
        self.world.held.clear()
