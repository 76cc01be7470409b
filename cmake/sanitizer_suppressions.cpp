// Linked into sanitized programs that use FFmpeg.

// Codecs and SRT order their threads with atomics that were built without the sanitizer, so it cannot see that order.
// Races in which neither access passes through them are still reported.
extern "C" const char* __tsan_default_suppressions() {
  return "race:libavcodec.so\nrace:libavutil.so\nrace:libx264.so\nrace:libx265.so\nrace:libvpx.so\nrace:libdav1d.so\n"
         "race:libSvtAv1Enc.so\nrace:libsrt\n";
}

// x265 never frees its copies of its parameters.
extern "C" const char* __lsan_default_suppressions() { return "leak:libx265.so\n"; }
extern "C" const char* __lsan_default_options() { return "print_suppressions=0"; }
