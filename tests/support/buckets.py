"""A store in memory, for tests that need its clock, or a failure at one exact request."""

import time
from contextlib import contextmanager

from vedette.store.bucket import Address, BucketError, Stored

URL = "https://s3.example.org/backups/farm"


class MemoryBucket:
    def __init__(self, clock=time.time_ns):
        self.address, self.clock = Address.parse(URL), clock
        self.objects, self.times = {}, {}
        self.is_down, self.is_closed, self.acts_as_it_fails, self.may_delete = False, False, False, True
        self._writes_left = None

    def get(self, name):
        self._ask()
        return self.objects.get(name)

    def put(self, name, content):
        with self._writing():
            self.objects[name], self.times[name] = content, self.clock()

    def list(self, folder, after=None):
        self._ask()
        names = sorted(
            name for name in self.objects if name.startswith(f"{folder}/") and name > (after or "")
        )
        return [Stored(name, len(self.objects[name]), self.times[name]) for name in names]

    def delete(self, names):
        for name in names:
            if not self.may_delete:
                raise BucketError("The store refuses.")
            with self._writing():
                self.objects.pop(name, None)

    def close(self):
        pass

    def fail_after(self, writes):
        """Go down after so many writes, or with None come back."""
        self._writes_left, self.is_down = writes, False

    @contextmanager
    def _writing(self):
        """The write that fails may still take effect, as when only its answer is lost."""
        self._ask()
        self.is_down = self._writes_left == 0
        self._writes_left = self._writes_left and self._writes_left - 1
        if not self.acts_as_it_fails:
            self._ask()
        yield
        self._ask()

    def _ask(self):
        if self.is_down:
            raise BucketError("The store is down.")
