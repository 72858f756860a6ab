"""Invented news, and a scripted model that reads it. Run as a program, it is killed in the middle of a timeline."""

import os
import random
import re
import signal
import sys
from datetime import date, timedelta
from pathlib import Path

from ctls.corpus.articles import Article
from ctls.events.results import Request
from ctls.methods.reacts import reacts
from ctls.models.backends import Scripted
from ctls.models.calls import CachedModel
from ctls.store.store import Store

REQUEST = Request("bridge", "Focus on the lawsuits.", dates=3, one_per_day=True)
STORIES = [
    "Residents sued the bridge's owner",
    "Shops sued over the bridge",
    "Painters began on the bridge",
    "Fog hid the bridge",
]


def news(count, seed=0):
    """Articles in order of publication, each of which reports one of the stories on its day or the day before."""
    generator = random.Random(seed)
    return [
        Article(
            id=f"a{number:03}",
            published=date(2021, 3, 1) + timedelta(days=number // 8),
            text=f"{generator.choice(STORIES)} {generator.choice(['today', 'yesterday'])}, says witness {number}.",
        )
        for number in range(count)
    ]


def question(prompt):
    """The kind of a prompt, and what it asks about."""
    last = re.split("########|----", prompt)[-1]
    return "summary" if "### Article" in last else "reflection" if "### Event" in last else "same-event", last


def script(prompt):
    """No event in fog; only those who sue meet the constraint; events are the same if they begin with the same word."""
    kind, asked = question(prompt)
    if kind == "summary":
        return "None" if "Fog" in asked else "{}: {}".format(*re.search(r"\((.{10})\) (.*)", asked).groups())
    if kind == "reflection":
        return "Yes" if "sued" in asked else "No"
    return "Yes" if len(set(re.findall(r"\d: (\w+)", asked))) == 1 else "No"


def store_of(articles):
    store = Store.open()
    store.add(articles)
    return store


def killed_after(calls, cache):
    answered = []

    def mortal(prompt):
        if len(answered) == calls:
            os.kill(os.getpid(), signal.SIGKILL)
        answered.append(prompt)
        return script(prompt)

    reacts(store_of(news(24)), REQUEST, model=CachedModel(Scripted(mortal), cache))


if __name__ == "__main__":
    killed_after(int(sys.argv[1]), Path(sys.argv[2]))
