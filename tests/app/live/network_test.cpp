#include "tests/app/live/live_fixture.h"
#include "tests/support/stream_server.h"

namespace undistort::test {
namespace {

class LiveNetwork : public LiveFixture {
 protected:
  std::unique_ptr<Process> publish(const StreamServer& server, const std::string& input,
                                   const std::string& credentials = "") const {
    const int before = server.publications("camera");
    auto camera = send(input + camera_codec + "-f rtsp -rtsp_transport tcp " + server.rtsp("camera", credentials));
    EXPECT_TRUE(eventually([&] { return server.publications("camera") > before; })) << camera->err();
    return camera;
  }
  void receive(const std::string& url, const std::string& file, int frames) const {
    const std::string transport = url.starts_with("rtsp") ? "-rtsp_transport tcp " : "";
    ffmpeg(fmt::format("{}-analyzeduration 2000000 -i {} -frames:v {} -c copy {}", transport, url, frames, file));
  }
  // Records a few frames to out.mkv.
  void film(const std::string& source) const {
    std::filesystem::remove(path() / "out.mkv");
    const auto live = start(source + " -o out.mkv --overwrite");
    EXPECT_TRUE(eventually([&] { return frame_count("out.mkv") >= 5 || live->has_ended(); }));
    stop_filming(*live);
  }
  void make_certificate() const {
    tool(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem");
  }
  static std::string local(const std::string& scheme) { return fmt::format("{}://127.0.0.1:{}", scheme, free_port()); }

  // With -re alone, newer versions of ffmpeg send their first half second at once, and so run ahead of the clock.
  static inline const std::string talking = flashes(100) + "-vf realtime -af arealtime -c:a pcm_alaw -ar 8000 ";
  // A still picture, whose frames can be compared whichever of them arrive.
  static inline const std::string still = "-f lavfi -i smptebars=s=160x120:r=25:d=100 ";
  void expect_corrected_still(const std::string& file) const {
    ffmpeg(still + "-frames:v 1 still.y4m");
    tool(undistort_program() + " file still.y4m -c lens.yaml -o expected.y4m --overwrite");
    ffmpeg("-i " + file + " -an -frames:v 5 -pix_fmt yuv420p got.y4m");
    EXPECT_EQ(frame_count("got.y4m"), 5) << file;
    EXPECT_GT(worst_psnr("got.y4m", "expected.y4m"), 35) << file;
    EXPECT_LT(worst_psnr("got.y4m", "still.y4m"), 30) << file;
  }
};

TEST_F(LiveNetwork, RtspIsPassedOnAsRtspAndSrtWithItsSound) {
  if (!has_srt()) GTEST_SKIP() << "this FFmpeg has no SRT";
  SKIP_WITHOUT_STREAM_SERVER();
  const StreamServer server;
  const auto camera = publish(server, still + "-f lavfi -i sine=r=8000 -c:a pcm_alaw ");
  const auto live =
      start(server.rtsp("camera") + " -o out.mp4 -o " + server.rtsp("a") + " -o " + server.srt("publish:b"));
  ASSERT_TRUE(eventually([&] { return server.publications("a") + server.publications("b") == 2; })) << live->err();
  receive(server.srt("read:b"), "srt.mkv", 38);
  receive(server.rtsp("a"), "rtsp.mkv", 38);
  stop_filming(*live);
  for (const char* file : {"out.mp4", "srt.mkv", "rtsp.mkv"}) {
    expect_corrected_still(file);
    EXPECT_GT(ffmpeg(fmt::format("-i {} -ar 8000 -f u8 -", file)).size(), 8000U) << file;
  }
}

// Without a server between, which would time each track by its arrival.
TEST_F(LiveNetwork, SoundStaysInStepThroughAnOutageAndInRtspAndSrt) {
  if (!has_srt()) GTEST_SKIP() << "this FFmpeg has no SRT";
  const std::string udp = local("udp");
  const std::string rtsp = local("rtsp") + "/a";
  const std::string srt = local("srt");
  // ffmpeg listens only once, and could accept a call just as this short timeout ends it.
  const auto live = start(udp + " --timeout 0.5 -o out.mp4 -o " + rtsp + " -o " + srt + "?mode=listener");
  auto camera = send(flashes(100) + camera_codec + "-c:a aac -f mpegts " + udp);
  ASSERT_TRUE(grows("out.mp4"));
  camera.reset();
  ASSERT_TRUE(logs(*live, "has sent no frame"));
  camera = send(flashes(100) + camera_codec + "-c:a aac -f mpegts " + udp);
  ASSERT_TRUE(logs(*live, udp + ": is back"));
  const auto by_rtsp = spawn("ffmpeg -nostdin -rtsp_flags listen -i " + rtsp + " -frames:v 80 -c copy rtsp.mkv");
  receive(srt, "srt.mkv", 80);
  ASSERT_TRUE(eventually([&] { return by_rtsp->has_ended(); }));
  live->send_signal(SIGINT);
  live->wait();
  for (const char* file : {"out.mp4", "srt.mkv", "rtsp.mkv"}) expect_sound_in_step(file);
}

TEST_F(LiveNetwork, SrtUdpTcpAndHttpAreRead) {
  if (!has_srt()) GTEST_SKIP() << "this FFmpeg has no SRT";
  const std::string srt = local("srt");
  const std::string udp = local("udp");
  const std::string tcp = local("tcp");
  const std::string http = local("http");
  for (const auto& [sent, read] :
       {std::pair{"-f mpegts " + srt + "?mode=listener", srt + " --wait"},
        {"-f mpegts " + udp + "?pkt_size=1316", udp},
        {"-c:v mjpeg -q:v 2 -f mpjpeg -listen 1 " + http, http + " --wait"},
        {"-c:v rawvideo -pix_fmt nv12 -f rawvideo " + tcp + "?listen=1", tcp + " --wait --input-format nv12"}}) {
    const auto sender = send(fmt::format("{}{}{}", still, camera_codec, sent));
    film(read);
    expect_corrected_still("out.mkv");
  }
}

TEST_F(LiveNetwork, UdpAndAnSrtListenerAreWrittenAsOrdinaryVideo) {
  if (!has_srt()) GTEST_SKIP() << "this FFmpeg has no SRT";
  ffmpeg(still + "-t 30 -c:v mjpeg -q:v 2 -pix_fmt yuvj422p in.mkv");
  const std::string udp = local("udp");
  const std::string srt = local("srt");
  const auto live = start("in.mkv -o all.mkv -o " + udp + " -o " + srt + "?mode=listener");
  ASSERT_TRUE(grows("all.mkv", 1));
  receive(srt, "srt.ts", 12);
  ffmpeg("-analyzeduration 1500000 -i " + udp +
         "?localaddr=127.0.0.1 -frames:v 5 -fps_mode passthrough -pix_fmt yuv420p udp.y4m");
  live->send_signal(SIGINT);
  live->wait();
  EXPECT_EQ(split(probe("srt.ts", "stream=pix_fmt")).at(0), "yuvj420p");
  expect_corrected_still("srt.ts");
  expect_corrected_still("udp.y4m");
}

TEST_F(LiveNetwork, TheRecordingGoesOnThroughAStallALostCameraAndARestartedServer) {
  SKIP_WITHOUT_STREAM_SERVER();
  StreamServer server;
  auto camera = publish(server, talking);
  const auto live = start(server.rtsp("camera") + " --timeout 1 -o out.mp4 -o " + server.rtsp("corrected"));
  ASSERT_TRUE(grows("out.mp4"));

  camera->send_signal(SIGSTOP);
  ASSERT_TRUE(logs(*live, "has sent no frame for 1 s; trying again"));
  camera = publish(server, talking);
  ASSERT_TRUE(logs(*live, "***: is back"));
  ASSERT_TRUE(grows("out.mp4"));

  server.kill();
  ASSERT_TRUE(logs(*live, "Connection refused; trying again"));
  server.start();
  camera = publish(server, talking + "-s 320x240 ");
  ASSERT_TRUE(grows("out.mp4", 70));
  ASSERT_TRUE(logs(*live, "(output 2): is back"));
  interrupt(*live);

  EXPECT_GE(stats()["reconnections"], 2);
  const std::vector<double> recorded = times("out.mp4");
  EXPECT_EQ(std::ranges::adjacent_find(recorded, std::greater_equal()), recorded.end());
  const auto is_outage = [](double before, double after) { return after - before > 0.9; };
  EXPECT_NE(std::ranges::adjacent_find(recorded, is_outage), recorded.end());
  EXPECT_EQ(pixels("out.mp4").size(), recorded.size() * frame_bytes);
  EXPECT_GT(times("out.mp4", "a").back(), recorded.at(recorded.size() - 25));
}

TEST_F(LiveNetwork, FramesThatTheCalibrationDoesNotFitAreDroppedUntilTheyDo) {
  const std::string udp = local("udp");
  const auto live = start(udp + " --timeout 0.5 -o out.mkv");
  auto camera = send(still + camera_codec + "-f mpegts " + udp);
  ASSERT_TRUE(grows("out.mkv"));
  camera.reset();
  camera = send(still + camera_codec + "-s 160x90 -f mpegts " + udp);
  ASSERT_TRUE(logs(*live, "dropping frames until they fit again"));
  camera.reset();
  camera = send(still + camera_codec + "-f mpegts " + udp);
  ASSERT_TRUE(grows("out.mkv", 20));
  stop_filming(*live);
  EXPECT_GT(stats()["dropped_by"]["wrong_size"], 0);
}

TEST_F(LiveNetwork, ASenderThatComesBackWithOtherCodecsIsFollowedAndSpoilsNoSound) {
  const std::string udp = local("udp");
  const auto live = start(udp + " --timeout 2 -o out.mkv");
  auto camera = send(still + "-f lavfi -i sine=r=48000 -c:a aac " + camera_codec + "-f mpegts " + udp);
  ASSERT_TRUE(grows("out.mkv"));
  camera.reset();
  camera = send(still + "-f lavfi -i sine=r=16000 -c:a aac -c:v libx265 -tune zerolatency -g 10 -f mpegts " + udp);
  ASSERT_TRUE(logs(*live, "its sound is not what it was"));
  ASSERT_TRUE(logs(*live, "is back"));
  ASSERT_TRUE(grows("out.mkv"));
  stop_filming(*live);
  EXPECT_EQ(spawn("ffmpeg -nostdin -v error -i out.mkv -vn -f null -")->wait().err, "");
}

TEST_F(LiveNetwork, AnHttpCameraHasItsRateMeasuredAndOutlastsAnOfflinePicture) {
  const std::string jpeg = ffmpeg(still + "-frames:v 1 -f mjpeg -");
  const Socket camera = Socket::listen();
  const auto live = start(fmt::format("http://127.0.0.1:{}/video -o out.y4m", camera.port()));
  const auto answer = [&](const std::string& head, const std::string& part, int count) {
    const Socket caller = camera.accept();
    std::string request(16, '\0');
    read_all(caller.descriptor(), request);
    write_all(caller.descriptor(), "HTTP/1.0 200 OK\r\n" + head + "\r\n\r\n");
    for (int i = 0; i < count; ++i, pause_for(0.2)) {
      write_all(caller.descriptor(), part);
      eventually([&] { return caller.is_read_by_peer(); });
    }
  };
  const std::string length = fmt::format("Content-Length: {}", jpeg.size());
  const std::string part = "--frame\r\nContent-Type: image/jpeg\r\n" + length + "\r\n\r\n" + jpeg + "\r\n";
  answer("Content-Type: multipart/x-mixed-replace; boundary=frame", part, 9);
  answer(length, jpeg, 1);
  EXPECT_NO_THROW(camera.accept());
  EXPECT_THAT(stop(*live, 3).err, HasSubstr("was down at the end"));
  // It was sent 5 frames a second at most, and an unmeasured rate would be 25.
  const std::vector<std::string> rate = split(probe("out.y4m", "stream=r_frame_rate"), '/');
  EXPECT_LT(std::stod(rate.at(0)) / std::stod(rate.at(1)), 12);
}

TEST_F(LiveNetwork, AnOutputThatNeverAnswersCostsTheOthersNothing) {
  ffmpeg(pattern(1.2) + camera_codec + "in.mp4");
  const Socket deaf = Socket::listen();
  const Outcome outcome =
      run(fmt::format("in.mp4 -o out.mkv -o rtsp://127.0.0.1:{}/a -o {}/a", deaf.port(), local("rtsp")));
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_EQ(occurrences(outcome.err, "Connection refused"), 1) << outcome.err;
  EXPECT_EQ(frame_count("out.mkv"), 30);
  EXPECT_EQ(stats()["dropped_by"]["output_down"], 60);
}

TEST_F(LiveNetwork, ASourceThatIsDownAtTheEndGivesExitCodeThree) {
  ffmpeg(pattern(0.4) + camera_codec + "in.ts");
  const Socket camera = Socket::listen();
  const auto live = start(fmt::format("tcp://127.0.0.1:{} -o out.mkv --duration 1000", camera.port()));
  write_all(camera.accept().descriptor(), file_content(path() / "in.ts"));
  ASSERT_TRUE(logs(*live, "trying again"));
  EXPECT_THAT(stop(*live, 3).err, HasSubstr("was down at the end"));
  EXPECT_EQ(frame_count("out.mkv"), 10);
}

TEST_F(LiveNetwork, ATcpReaderThatTakesNothingFindsOnlyAFewFramesWaiting) {
  ffmpeg(pattern(60) + camera_codec + "in.mp4");
  const Socket server = Socket::listen();
  const int port = free_port();
  const auto live =
      start(fmt::format("in.mp4 -o all.mkv -o tcp://127.0.0.1:{} -o tcp://127.0.0.1:{}?listen=1", server.port(), port));
  const Socket called = server.accept();
  std::optional<Socket> calling;
  ASSERT_TRUE(eventually([&] { return calling.emplace(Socket::connect(port)).descriptor() >= 0; }));
  ASSERT_TRUE(eventually([&] { return unread_bytes(*calling) > 0 && unread_bytes(called) > 0; }));
  ASSERT_TRUE(grows("all.mkv", 30));
  stop(*live);
  const nlohmann::json outputs = stats().at("outputs");
  for (const int output : {1, 2}) {
    EXPECT_LE(outputs[output]["frames"], 10);
    EXPECT_GE(outputs[output]["dropped"], 20);
  }
}

// The kernel's buffers would take minutes of this still picture.
TEST_F(LiveNetwork, AnRtspServerThatStopsReadingIsNoticedByEachOutput) {
  SKIP_WITHOUT_STREAM_SERVER();
  const StreamServer server;
  ffmpeg(still + "-t 1 -preset ultrafast short.mp4");
  ffmpeg("-stream_loop 300 -i short.mp4 -c copy in.mp4");
  const auto live = start("in.mp4 --timeout 0.5 -o " + server.rtsp("a") + " -o " + server.rtsp("b"));
  ASSERT_TRUE(eventually([&] { return server.publications("a") > 0 && server.publications("b") > 0; }));
  server.process().send_signal(SIGSTOP);
  EXPECT_TRUE(logs(*live, "(output 1): has taken nothing"));
  EXPECT_TRUE(logs(*live, "(output 2): has taken nothing"));
}

TEST_F(LiveNetwork, AServerThatQuotesAStreamKeyDoesNotGetItLogged) {
  const Socket server = Socket::listen();
  const auto live = start(fmt::format("rtsp://127.0.0.1:{}/live/hunter2 -o null --log-level debug", server.port()));
  const Socket caller = server.accept();
  write_all(caller.descriptor(), "RTSP/1.0 404 no stream hunter2 here\r\nCSeq: 1\r\n\r\n");
  EXPECT_THAT(live->wait().err, AllOf(HasSubstr("404"), Not(HasSubstr("hunter2"))));
}

TEST_F(LiveNetwork, SecretsReachNoLogStatisticOrRecording) {
  if (!has_srt()) GTEST_SKIP() << "this FFmpeg has no SRT";
  SKIP_WITHOUT_STREAM_SERVER();
  StreamServer server(
      "authInternalUsers: [{user: viewer, pass: hunter2hunter2, permissions: [{action: read}, {action: publish}]}]\n"
      "paths: {all_others: {srtPublishPassphrase: hunter2phrase}}");
  const auto camera = publish(server, still, "viewer:hunter2hunter2");
  const auto live = start(fmt::format(
      "{} --log-level debug -o out.mkv -o {}&passphrase=hunter2phrase -o {} -o {}",
      server.rtsp("camera?token=hunter2", "viewer:hunter2hunter2"), server.srt("publish:b:viewer:hunter2hunter2"),
      server.rtsp("live/hunter2key", "viewer:hunter2wrong"), server.srt("publish:d&passphrase=hunter2wrong")));
  ASSERT_TRUE(eventually([&] { return server.publications("b") == 1; })) << live->err();
  ASSERT_TRUE(logs(*live, "401"));
  server.kill();
  ASSERT_TRUE(logs(*live, "Connection refused"));
  std::string seen = stop(*live, 3).err + file_content(path() / "stats.json") + file_content(path() / "out.mkv");

  for (const std::string& arguments :
       {server.rtsp("a", "viewer:hunter2/x"), server.rtsp("a", "viewer:12#hunter2"),
        server.rtsp("a", "viewer:a@hunter2"), server.rtsp("user=viewer&password=hunter2"),
        std::string("rtsp:/viewer:hunter2@127.0.0.1/a"), "in -o '" + server.rtsp("a.mkv", "viewer:hunter2"),
        "first " + server.rtsp("a", "viewer:hunter2"), std::string("ftp://viewer:hunter2@127.0.0.1/a"),
        local("rtmp") + "/live/hunter2", local("http") + "/hunter2/video.ts",
        std::string("rtsp:/127.0.0.1/live/hunter2"), "--list " + server.rtsp("a", "viewer:hunter2")}) {
    const Outcome outcome = run(arguments + " -o null --log-level debug");
    EXPECT_NE(outcome.exit_code, 0);
    seen += outcome.err;
  }
  seen += run_undistort({"file", server.rtsp("a", "viewer:a b hunter2"), "-c", path() / "lens.yaml", "-o", "null"}).err;
  seen += run_undistort({"live", server.rtsp("a", "viewer:a b hunter2"), "-c", path() / "lens.yaml", "-o", "null",
                         "--log-level=debug"})
              .err;
  EXPECT_THAT(seen, AllOf(HasSubstr("FFmpeg: "), Not(HasSubstr("hunter2"))));
}

TEST_F(LiveNetwork, HttpsNeedsATrustedCertificate) {
  make_certificate();
  ffmpeg(still + "-t 0.4 in.mkv");
  const std::string clip = file_content(path() / "in.mkv");
  write("clip", fmt::format("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n{}", clip.size(), clip));
  const int port = free_port();
  const auto server =
      spawn(fmt::format("openssl s_server -HTTP -accept 127.0.0.1:{} -cert certificate.pem -key key.pem", port));
  ASSERT_TRUE(eventually([&] { return occurrences(server->out(), "ACCEPT") > 0; }));
  const std::string url = fmt::format("https://127.0.0.1:{}/clip", port);
  expect_refusal(url + " -o out.mkv", 1, "ertificate");
  for (const std::string trust : {" --ca-file certificate.pem", " --insecure"}) {
    succeed(fmt::format("{}{} -o out.mkv --overwrite", url, trust));
    expect_corrected_still("out.mkv");
    EXPECT_EQ(frame_count("out.mkv"), 10);  // What has a length is replayed once.
  }

  const Socket redirector = Socket::listen();
  const auto live = start(fmt::format("http://127.0.0.1:{} -o null", redirector.port()));
  const Socket caller = redirector.accept();
  write_all(caller.descriptor(), "HTTP/1.0 302 Found\r\nLocation: " + url + "\r\n\r\n");
  EXPECT_THAT(live->wait().err, HasSubstr("ertificate"));
}

TEST_F(LiveNetwork, RtspsWithAnUnknownCertificateNeedsInsecure) {
  SKIP_WITHOUT_STREAM_SERVER();
  make_certificate();
  const StreamServer server(
      fmt::format("paths: {{all_others: }}\nrtspEncryption: optional\nrtspServerKey: {0}/key.pem\n"
                  "rtspServerCert: {0}/certificate.pem",
                  path().string()));
  const auto camera = publish(server, still);
  const Outcome refused = run(server.rtsps("camera") + " -o out.mkv --duration 0.4");
  EXPECT_NE(refused.exit_code, 0);
  EXPECT_THAT(refused.err, HasSubstr("ertificate"));
  EXPECT_NE(run(server.rtsp("camera") + " -o " + server.rtsps("other") + " --duration 0.4").exit_code, 0);
  EXPECT_EQ(server.publications("other"), 0);
  film(server.rtsps("camera") + " --insecure");
  expect_corrected_still("out.mkv");
}

TEST_F(LiveNetwork, NothingListensButWhatIsNamed) {
  SKIP_WITHOUT_STREAM_SERVER();
  const StreamServer server;
  const auto camera = publish(server, still);
  // The local addresses, in hexadecimal, of its sockets that take packets from anyone.
  const auto open_doors = [](const Process& process) {
    std::set<std::string> sockets;
    for (const auto& entry : std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", process.id()))) {
      std::error_code closed;
      sockets.insert(std::filesystem::read_symlink(entry, closed));
    }
    std::vector<std::string> doors;
    for (const char* table : {"tcp", "tcp6", "udp", "udp6"}) {
      for (const std::string& line : split(file_content(fmt::format("/proc/net/{}", table)), '\n')) {
        const std::vector<std::string> fields = split(line);
        if (sockets.contains("socket:[" + fields.at(9) + "]") && fields[2].ends_with(":0000"))
          doors.push_back(fields[1]);
      }
    }
    return doors;
  };
  const auto client = start(server.rtsp("camera") + " -o " + server.rtsp("corrected"));
  ASSERT_TRUE(eventually([&] { return server.publications("corrected") == 1; }));
  EXPECT_THAT(open_doors(*client), testing::IsEmpty());

  const int port = free_port();
  const auto receiver = start(fmt::format("udp://127.0.0.1:{} -o null", port));
  ASSERT_TRUE(eventually([&] { return !open_doors(*receiver).empty(); }));
  EXPECT_THAT(open_doors(*receiver), testing::ElementsAre(fmt::format("0100007F:{:04X}", port)));
}

TEST_F(LiveNetwork, WhatCannotWorkIsRefusedAtOnce) {
  expect_refusal(local("rtsp") + "/a -o out.mkv", 1, "Connection refused");
  expect_refusal(local("rtmp") + "/a -o out.mkv", 2, "must be one of");
  expect_refusal(local("udp") + " -o " + local("http"), 2, "must be one of");
  expect_refusal(local("udp") + " -o out.mkv --input-format nv12", 2, "one lost packet");
  expect_refusal(local("udp") + " -o out.mkv --duration 0.1 --timeout 0.1", 1, "has sent no frame");
  expect_refusal("udp://127.0.0.1 -o out.mkv", 2, "udp://127.0.0.1: needs a port");
  const std::string srt = local("srt");
  expect_refusal(srt + "?passphrase=short -o out.mkv", 2, srt + ": SRT needs");
  ffmpeg(bars + "in.mp4");
  EXPECT_EQ(run("in.mp4 -o " + srt).exit_code, has_srt() ? 1 : 2);
  EXPECT_EQ(run("in.mp4 -o " + srt + "?mode=listener").exit_code, has_srt() ? 0 : 2);
  const Socket taken = Socket::listen();
  expect_refusal(fmt::format("tcp://127.0.0.1:{}?listen=1 -o out.mkv", taken.port()), 2, "cannot listen");
  expect_refusal(fmt::format("rtsp://127.0.0.1:{}/a -o out.mkv --timeout 0.3", taken.port()), 1,
                 "has sent no frame for 0.3 s");
}

}  // namespace
}  // namespace undistort::test
