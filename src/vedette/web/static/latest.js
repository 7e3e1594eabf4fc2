/** A function that asks and then shows the answer. Calls during a request become one more, whose answer counts. */
export function onlyLatest(ask, show, complain) {
  let busy, again;
  return async () => {
    again = true;
    if (busy) return;
    busy = true;
    while (again) {
      again = false;
      try {
        const answer = await ask();
        if (!again) await show(answer);
      } catch (error) {
        complain(error);
      }
    }
    busy = false;
  };
}
