#include "pipeline/display/window.h"

#include <SDL.h>
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "warp/error.h"
#include "warp/view/reframing.h"

namespace undistort::sdl {

constexpr int grid_columns = 16;

// Once it is set, SDL is in the middle of a call, and must be left alone.
std::atomic<bool> display_is_lost = false;

template <auto destroy>
struct Destroy {
  template <class Object>
  void operator()(Object* object) const noexcept {
    if (!display_is_lost) destroy(object);
  }
};

void require(bool has_worked) {
  if (!has_worked) throw Error(std::string("window: ") + SDL_GetError());
}

// When its server goes away, Xlib ends the process, and any recording with it, unless this handler never returns.
void survive_lost_display() {
  using Handler = int (*)(void*);
  const auto set_handler = reinterpret_cast<Handler (*)(Handler)>(dlsym(RTLD_DEFAULT, "XSetIOErrorHandler"));
  if (set_handler == nullptr) return;
  set_handler([](void* /*display*/) -> int {
    // The libraries' locks stay taken, and their destructors would wait for them when the process ends.
    on_exit(
        [](int status, void* /*unused*/) {
          std::fflush(nullptr);
          std::_Exit(status);
        },
        nullptr);
    display_is_lost = true;
    throw Error("window: the display has gone");
  });
}

class VideoSystem {
 public:
  VideoSystem() {
    if (display_is_lost) throw Error("window: the display has gone");
    SDL_SetHint(SDL_HINT_NO_SIGNAL_HANDLERS, "1");
    SDL_SetHint(SDL_HINT_RENDER_SCALE_QUALITY, "linear");
    SDL_SetHint(SDL_HINT_VIDEO_X11_NET_WM_BYPASS_COMPOSITOR, "0");
    // Left to itself, SDL would draw off screen, or take over the console. SDL_VIDEODRIVER outranks this.
    SDL_SetHint(SDL_HINT_VIDEODRIVER, SDL_getenv("WAYLAND_DISPLAY") != nullptr ? "x11,wayland" : "x11");
    if (SDL_InitSubSystem(SDL_INIT_VIDEO) != 0) {
      throw UsageError("--display: there is no display to open a window on; check DISPLAY or WAYLAND_DISPLAY");
    }
    survive_lost_display();
    // SDL2 on top of SDL3 uses this one whatever it is told.
    SDL_SetYUVConversionMode(SDL_YUV_CONVERSION_BT601);
  }
  ~VideoSystem() {
    if (!display_is_lost) SDL_Quit();
  }
  VideoSystem(const VideoSystem&) = delete;
  VideoSystem& operator=(const VideoSystem&) = delete;
};

// A frame as the renderer holds it.
class Layer {
 public:
  void load(SDL_Renderer& renderer, const AVFrame* frame) {
    if (frame == nullptr) return texture_.reset();
    if (!texture_ || size_ != size_of(*frame)) {
      size_ = size_of(*frame);
      texture_.reset(
          SDL_CreateTexture(&renderer, SDL_PIXELFORMAT_IYUV, SDL_TEXTUREACCESS_STREAMING, size_.width, size_.height));
      require(texture_ != nullptr);
    }
    pixel_aspect_ = frame->sample_aspect_ratio.num > 0 ? av_q2d(frame->sample_aspect_ratio) : 1;
    require(SDL_UpdateYUVTexture(texture_.get(), nullptr, frame->data[0], frame->linesize[0], frame->data[1],
                                 frame->linesize[1], frame->data[2], frame->linesize[2]) == 0);
  }

  bool is_loaded() const { return texture_ != nullptr; }

  // Where it lies, upright, in the middle of this much room.
  SDL_Rect place(Size room, int quarter_turns) const {
    const Size upright =
        turned({static_cast<int>(std::lround(size_.width * pixel_aspect_)), size_.height}, quarter_turns);
    const Vec2 ratio = size_ratio(upright, room);
    const auto scaled = [&](int side) { return static_cast<int>(std::lround(side * std::min(ratio.x, ratio.y))); };
    const Size shown{scaled(upright.width), scaled(upright.height)};
    return {(room.width - shown.width) / 2, (room.height - shown.height) / 2, shown.width, shown.height};
  }

  void draw(SDL_Renderer& renderer, Size room, Orientation orientation) const {
    const auto [quarter_turns, mirrored] = orientation;
    const SDL_Rect upright = place(room, quarter_turns);
    const Size stored = turned({upright.w, upright.h}, quarter_turns);
    const SDL_Rect target{(room.width - stored.width) / 2, (room.height - stored.height) / 2, stored.width,
                          stored.height};
    SDL_RenderCopyEx(&renderer, texture_.get(), nullptr, &target, 90.0 * quarter_turns, nullptr,
                     mirrored ? SDL_FLIP_HORIZONTAL : SDL_FLIP_NONE);
  }

 private:
  std::unique_ptr<SDL_Texture, Destroy<SDL_DestroyTexture>> texture_;
  Size size_;
  double pixel_aspect_ = 1;
};

// Squares, with a crossing in the middle.
void draw_grid(SDL_Renderer& renderer, const SDL_Rect& area) {
  SDL_SetRenderDrawColor(&renderer, 0, 255, 0, 255);
  const int step = std::max(area.w / grid_columns, 4);
  for (int x = area.w / 2 % step; x < area.w; x += step) {
    SDL_RenderDrawLine(&renderer, area.x + x, area.y, area.x + x, area.y + area.h - 1);
  }
  for (int y = area.h / 2 % step; y < area.h; y += step) {
    SDL_RenderDrawLine(&renderer, area.x, area.y + y, area.x + area.w - 1, area.y + y);
  }
}

Size opening_size(Size picture) {
  SDL_Rect screen{0, 0, 1280, 720};
  SDL_GetDisplayUsableBounds(0, &screen);
  const double scale =
      std::min({std::max(1.0, 640.0 / picture.width), 0.9 * screen.w / picture.width, 0.9 * screen.h / picture.height});
  return {static_cast<int>(std::ceil(picture.width * scale)), static_cast<int>(std::ceil(picture.height * scale))};
}

}  // namespace undistort::sdl

namespace undistort {

struct DesktopWindow::State {
  void open(Size size) {
    window.reset(SDL_CreateWindow(title.c_str(), SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED, size.width,
                                  size.height, SDL_WINDOW_RESIZABLE | SDL_WINDOW_ALLOW_HIGHDPI));
    sdl::require(window != nullptr);
    renderer.reset(SDL_CreateRenderer(window.get(), -1, 0));
    sdl::require(renderer != nullptr);
  }

  void draw() const {
    Size room;
    SDL_GetRendererOutputSize(renderer.get(), &room.width, &room.height);
    SDL_SetRenderDrawColor(renderer.get(), 0, 0, 0, 255);
    SDL_RenderClear(renderer.get());
    picture.draw(*renderer, room, orientation);
    if (left_half.is_loaded()) {
      const SDL_Rect half{0, 0, room.width / 2, room.height};
      SDL_RenderSetClipRect(renderer.get(), &half);
      SDL_RenderFillRect(renderer.get(), &half);
      left_half.draw(*renderer, room, orientation);
      SDL_RenderSetClipRect(renderer.get(), nullptr);
    }
    if (has_grid) sdl::draw_grid(*renderer, picture.place(room, orientation.quarter_turns));
    SDL_SetRenderDrawColor(renderer.get(), 255, 255, 255, 255);
    if (left_half.is_loaded()) SDL_RenderDrawLine(renderer.get(), room.width / 2, 0, room.width / 2, room.height - 1);
    SDL_RenderPresent(renderer.get());
  }

  std::string title;
  sdl::VideoSystem system;
  std::unique_ptr<SDL_Window, sdl::Destroy<SDL_DestroyWindow>> window;
  std::unique_ptr<SDL_Renderer, sdl::Destroy<SDL_DestroyRenderer>> renderer;
  sdl::Layer picture;
  sdl::Layer left_half;
  Orientation orientation;
  bool has_grid = false;
};

DesktopWindow::DesktopWindow(const std::string& title) : state_(std::make_unique<State>()) { state_->title = title; }

DesktopWindow::~DesktopWindow() = default;

void DesktopWindow::show(const Scene& scene) {
  State& state = *state_;
  if (!state.window) state.open(sdl::opening_size(turned(size_of(*scene.picture), scene.orientation.quarter_turns)));
  state.picture.load(*state.renderer, scene.picture);
  state.left_half.load(*state.renderer, scene.left_half);
  state.orientation = scene.orientation;
  state.has_grid = scene.has_grid;
  state.draw();
}

std::string DesktopWindow::take_keys() {
  std::string keys;
  bool is_stale = false;
  for (SDL_Event event; SDL_PollEvent(&event) != 0;) {
    // Text follows the keyboard's layout, and includes its number pad.
    if (event.type == SDL_TEXTINPUT) keys += event.text.text;
    if (event.type == SDL_QUIT || (event.type == SDL_KEYDOWN && event.key.keysym.sym == SDLK_ESCAPE)) keys += close_key;
    is_stale |= event.type == SDL_WINDOWEVENT;
  }
  if (is_stale && state_->picture.is_loaded()) state_->draw();
  return keys;
}

}  // namespace undistort
