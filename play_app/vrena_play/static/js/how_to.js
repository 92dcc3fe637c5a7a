// When to show the how-to: until the player has moved by their own input for a while.

const LEARNED_AFTER_S = 3;

export class HowTo {
  movedS = 0;

  get needed() {
    return this.movedS < LEARNED_AFTER_S;
  }

  /** Call it in every frame. */
  follow(moving, frameS) {
    if (moving) this.movedS += frameS;
  }

  reset() {
    this.movedS = 0;
  }
}
