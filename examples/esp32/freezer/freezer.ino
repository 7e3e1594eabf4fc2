// A freezer's thermometer for the ESP32: a DS18B20, and a buzzer that needs no network.
// It uses the libraries OneWire and DallasTemperature.

#include <DallasTemperature.h>
#include <HTTPClient.h>
#include <OneWire.h>
#include <WiFi.h>
#include <esp_timer.h>
#include <time.h>

#include <deque>

const char *NETWORK = "my-network", *PASSWORD = "my-password";
const String SERVER = "http://192.168.1.10:8470";
const String TOKEN = "from: vedette token create";
const char *DEVICE = "freezer";
const int PROBE_PIN = 4, BUZZER_PIN = 5;

const uint32_t EVERY_MS = 30000;
const float ALARM_ABOVE = -12, CALM_BELOW = -14;
const int FAILURES_TO_ALARM = 3;
const size_t KEPT = 5760;  // Two days. After that, the oldest readings go.
const size_t BATCH = 50;

// Kept by uptime, and dated by the server's clock, so the board needs none.
struct Reading {
  uint32_t uptimeS;
  float value;
};

OneWire wire(PROBE_PIN);
DallasTemperature probe(&wire);
std::deque<Reading> waiting;
String sending;  // Already dated: if these are sent twice, they replace themselves.
int failures = 0;
bool tooWarm = false;

// Unlike millis(), this doesn't wrap around after 49 days.
uint32_t uptimeS() { return esp_timer_get_time() / 1000000; }

void measure() {
  probe.requestTemperatures();
  float value = probe.getTempCByIndex(0);
  // A DS18B20 holds 85 after losing power.
  bool failed = value == DEVICE_DISCONNECTED_C || value == 85;
  failures = failed ? failures + 1 : 0;
  if (!failed) {
    tooWarm = value > (tooWarm ? CALM_BELOW : ALARM_ABOVE);
    waiting.push_back({uptimeS(), value});
    if (waiting.size() > KEPT) waiting.pop_front();
  }
  digitalWrite(BUZZER_PIN, tooWarm || failures >= FAILURES_TO_ALARM);
}

// Unix seconds, or 0 if the server can't be reached.
int64_t serverTimeS() {
  HTTPClient http;
  const char *wanted[] = {"Date"};
  http.begin(SERVER + "/ping");
  http.collectHeaders(wanted, 1);
  struct tm date = {};
  bool known = http.GET() == 204 && strptime(http.header("Date").c_str(), "%a, %d %b %Y %H:%M:%S", &date);
  http.end();
  return known ? mktime(&date) : 0;  // No time zone is set, so this is UTC.
}

void dateBatch() {
  int64_t nowS = serverTimeS();
  if (nowS == 0) return;
  int64_t bootedS = nowS - uptimeS();
  for (size_t count = 0; count < BATCH && !waiting.empty(); count++) {
    char item[192];
    snprintf(item, sizeof item,
             R"(%s{"device":"%s","metric":"temperature","unit":"°C","time":%lld,"value":%.3f})",
             count ? "," : "[", DEVICE, (long long)(bootedS + waiting.front().uptimeS), waiting.front().value);
    sending += item;
    waiting.pop_front();
  }
  sending += "]";
}

void sendBatch() {
  if (sending.isEmpty() && !waiting.empty()) dateBatch();
  if (sending.isEmpty()) return;
  HTTPClient http;
  http.begin(SERVER + "/api/readings");
  http.addHeader("Authorization", String("Bearer ") + TOKEN);
  int status = http.POST(sending);
  http.end();
  // With 400, all that could be stored was stored. Anything else is worth another try.
  if (status == 204 || status == 400) {
    sending = "";
  } else {
    Serial.printf("Not sent: %d\n", status);
  }
}

void setup() {
  Serial.begin(115200);
  pinMode(BUZZER_PIN, OUTPUT);
  probe.begin();
  WiFi.begin(NETWORK, PASSWORD);
}

void loop() {
  uint32_t started = millis();
  measure();
  if (WiFi.status() == WL_CONNECTED) {
    sendBatch();
  } else {
    WiFi.reconnect();
  }
  uint32_t spent = millis() - started;
  if (spent < EVERY_MS) delay(EVERY_MS - spent);
}
