// A clip's player. It has no native controls, so that no one can skip ahead.
// app.py joins connection.js, this file and page.js into one module.

const WATCHED_SHARE = 0.9;

/** Make a player, which calls `onWatched` each time that its clip has played to the end. */
function videoPlayer(url, name, onWatched) {
  // A video that is muted and inline plays in place on a phone too.
  const video = element("video", {
    src: appAddress(url),
    muted: true,
    playsInline: true,
    preload: "auto",
    disablePictureInPicture: true,
    onclick: togglePlaying,
    oncontextmenu: () => false,
  });
  const playButton = element("button", { type: "button", className: "play", onclick: togglePlaying });
  const sizeButton = element("button", { type: "button", className: "size", onclick: toggleFullScreen });
  const playedBar = element("div");
  // The controls are under the picture, so that they never hide the player who is being judged.
  const controls = element("div", { className: "controls" }, playButton, element("div", { className: "played" }, playedBar), sizeButton);
  const failure = element("p", { className: "problem", role: "alert" });
  const screen = element("div", { className: "screen" }, video, controls);
  const root = element("figure", {}, name && element("figcaption", {}, name), screen, failure);

  function setLabel(button, text) {
    button.textContent = text;
    button.ariaLabel = `${text} ${name}`.trim();
  }

  function togglePlaying() {
    failure.textContent = "";
    if (video.error) video.load();
    if (video.paused) video.play().catch(() => {});
    else video.pause();
  }

  // The class fills the window. It is all that there is on an iPhone, whose own full screen allows skipping.
  function setFullScreen(on) {
    screen.classList.toggle("full", on);
    setLabel(sizeButton, on ? "Exit full screen" : "Full screen");
    if (!on && document.fullscreenElement) document.exitFullscreen().catch(() => {});
  }

  function toggleFullScreen() {
    const on = !screen.classList.contains("full");
    setFullScreen(on);
    if (on) screen.requestFullscreen?.().catch(() => {});
  }

  function playedSeconds() {
    let seconds = 0;
    for (let range = 0; range < video.played.length; range++) {
      seconds += video.played.end(range) - video.played.start(range);
    }
    return seconds;
  }

  video.onplay = () => setLabel(playButton, "Pause");
  video.onpause = () => setLabel(playButton, "Play");
  video.onended = () => {
    setLabel(playButton, "Play again");
    setFullScreen(false); // The questions come next.
    if (playedSeconds() >= WATCHED_SHARE * video.duration) onWatched();
  };
  video.onerror = () => {
    video.pause();
    setLabel(playButton, "Play");
    failure.textContent = "The clip did not load. Press Play to try again.";
  };
  video.ontimeupdate = () => (playedBar.style.width = `${(100 * video.currentTime) / video.duration}%`);
  video.onloadedmetadata = () => (video.style.aspectRatio = video.videoWidth / video.videoHeight);
  screen.onfullscreenchange = () => setFullScreen(document.fullscreenElement !== null);
  screen.onkeydown = (event) => {
    if (event.key === "Escape") setFullScreen(false);
  };

  setLabel(playButton, "Play");
  setLabel(sizeButton, "Full screen");
  return { root, video, playButton };
}
