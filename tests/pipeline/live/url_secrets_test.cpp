#include "pipeline/ffmpeg/url_secrets.h"

#include <gmock/gmock.h>

#include <random>

#include "pipeline/live/address.h"
#include "warp/error.h"

namespace undistort::test {
namespace {

TEST(UrlSecrets, OnlyTheHostAndAMediaExtensionAreShown) {
  EXPECT_EQ(public_url("rtsp://admin:p@ss@camera:554/live/key"), "rtsp://camera:554/***");
  EXPECT_EQ(public_url("srt://[::1]:9000?passphrase=a@b/c"), "srt://[::1]:9000");
  EXPECT_EQ(public_url("http://camera/key/video.mjpg?user=a"), "http://camera/***.mjpg");
  EXPECT_EQ(public_url("rtmp://server/live/first.second"), "rtmp://server/***");
  EXPECT_EQ(public_url("udp://@:5000"), "udp://:5000");
  EXPECT_EQ(hide_url_secrets("from 'http://a:b@c/d' to tcp://e:1?f=g failed"),
            "from 'http://c/***' to tcp://e:1 failed");
}

TEST(UrlSecrets, PartsThatAreQuotedAloneAreHiddenButOrdinaryWordsAreNot) {
  const Address address("srt://server:9000/stream/k3y-0f-path?streamid=publish:k3y-0f-query");
  EXPECT_EQ(hide_remembered_secrets("no stream k3y-0f-path for streamid k3y-0f-query"),
            "no stream *** for streamid ***");
}

TEST(UrlSecrets, NoPasswordIsShownOrHandedOnWhereALogCouldShowIt) {
  std::minstd_rand random(7);
  constexpr std::string_view letters = "ZZZ77:/?#@% &[]";
  for (int trial = 0; trial < 5000; ++trial) {
    std::string password(1 + random() % 6, ' ');
    for (char& letter : password) letter = letters[random() % letters.size()];
    for (const std::string& url : {"rtsp://user:" + password + "@camera/path", "srt://camera:1?passphrase=" + password,
                                   "rtsp://camera/live/" + password}) {
      std::string shown;
      try {
        const Address address(url);
        shown = address.name().string() + address.host() + hide_url_secrets("to " + address.url() + " failed");
      } catch (const UsageError& refusal) {
        EXPECT_TRUE(url.starts_with("rtsp") && password.find_first_of("/?#") != password.npos) << url;
        shown = refusal.what();
      }
      ASSERT_EQ(shown.find_first_of("Z7"), shown.npos) << url << " gives " << shown;
    }
  }
}

}  // namespace
}  // namespace undistort::test
