// The board of a patrol robot, for an Arduino Mega 2560. docs/robot.md describes the protocol.
// It has never run on a board. Try it first with the wheels off the floor.

#include <Arduino.h>
#include <Wire.h>

// A motor driver with a speed and a direction input per wheel, and one pulse input per wheel. Left first.
const uint8_t POWER[] = {5, 6}, REVERSE[] = {7, 8}, ENCODER[] = {2, 3};
const float MM_PER_PULSE = 1.0, TRACK_MM = 180, FULL_SPEED_MM_S = 500;
// Infrared line sensors, which are high over the line: left, middle, right.
const uint8_t LINE[] = {30, 31, 32};
// A normally closed button to ground, so that a broken wire stops the robot too.
const uint8_t BUTTON = 33;
// HC-SR04 range sensors on one trigger: four ahead, 30 degrees apart, then four behind.
const uint8_t TRIGGER = 34, ECHO[] = {22, 23, 24, 25, 26, 27, 28, 29}, RANGERS = sizeof ECHO, AHEAD = 4;
// The pan and tilt servos are on timer 5. An RDM6300 tag reader is on Serial1, a QMC5883L compass on I2C.
const uint8_t PAN = 46, TILT = 45, COMPASS = 0x0D;
// Halfway between the least and the most that each axis reads while the robot turns once.
const int COMPASS_X = 0, COMPASS_Y = 0;
// A TMP36, modules with an analogue output, and the motors' battery through a divider of 3 to 1.
const uint8_t TEMPERATURE = A0, SOUND = A1, LIGHT = A2, VIBRATION = A3, GAS = A4, FLAME = A5, BATTERY = A6;
const float EMPTY_V = 6.6, FULL_V = 8.4;
// For a carbon monoxide sensor with a linear output. Take these from its calibration.
const float CLEAN_AIR_V = 0.4, PPM_PER_V = 312;

const unsigned long TICK_MS = 50, SENSE_MS = 500, WATCHDOG_MS = 250, TAG_MS = 150;
const long FAR_MM = 3000, UNKNOWN = -1;

struct Swing {
  int low = 1023, high = 0;
  void add(int value) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
};

long speed, turn;
bool tracing, latched;
unsigned long goal, tag, tagMs, commandedMs, toldMs, sensedMs;
volatile long pulses;
volatile int8_t direction[] = {1, 1};
Swing sound, vibration;

uint16_t crc(const char *text) {
  uint16_t sum = 0xFFFF;
  for (; *text; text++) {
    sum ^= (uint16_t)(uint8_t)*text << 8;
    for (uint8_t bit = 0; bit < 8; bit++) sum = sum & 0x8000 ? (sum << 1) ^ 0x1021 : sum << 1;
  }
  return sum;
}

void say(const char *text) {
  char ending[8];
  snprintf(ending, sizeof ending, "*%04X\n", crc(text));
  Serial.print(text);
  Serial.print(ending);
}

void obey(char *line) {
  char *star = strrchr(line, '*'), expected[5];
  if (!star) return;
  *star = 0;
  snprintf(expected, sizeof expected, "%04X", crc(line));
  if (strcmp(star + 1, expected)) return;
  long first, second;
  if (sscanf(line, "DRIVE %ld %ld", &first, &second) == 2) {
    speed = first, turn = second, tracing = false, commandedMs = millis();
  } else if (sscanf(line, "TRACE %ld %lu", &first, &goal) == 2) {
    speed = first, tracing = true, commandedMs = millis();
  } else if (sscanf(line, "AIM %ld %ld", &first, &second) == 2) {
    OCR5A = 3000 - constrain(first, -90, 90) * 20;  // in half microseconds
    OCR5B = 3000 + constrain(second, -45, 45) * 20;
  } else if (!strcmp(line, "RESET")) {
    latched = false;
  }
}

void listen() {
  static char line[48];
  static uint8_t length;
  while (Serial.available()) {
    char letter = Serial.read();
    if (letter == '\n' || letter == '\r') {
      line[length] = 0, length = 0;
      obey(line);
    } else if (length < sizeof line - 1) {
      line[length++] = letter;
    }
  }
}

// While a tag is near, the reader repeats: 2, five bytes and their XOR in hexadecimal, 3.
void readTag() {
  static char digits[12];
  static uint8_t length;
  while (Serial1.available()) {
    char letter = Serial1.read();
    if (letter == 2) {
      length = 0;
    } else if (length < sizeof digits) {
      digits[length++] = letter;
    } else if (letter == 3) {
      uint32_t number = 0;
      uint8_t sum = 0;
      for (uint8_t at = 0; at < sizeof digits; at += 2) {
        char pair[] = {digits[at], digits[at + 1], 0};
        uint8_t value = strtoul(pair, nullptr, 16);
        sum ^= value;
        if (at < 10) number = number << 8 | value;
      }
      if (!sum) tag = number, tagMs = millis();
    }
  }
  if (millis() - tagMs > TAG_MS) tag = 0;
}

bool seesLine() { return digitalRead(LINE[0]) || digitalRead(LINE[1]) || digitalRead(LINE[2]); }

void setWheel(uint8_t side, float mmPerS) {
  if (mmPerS) direction[side] = mmPerS < 0 ? -1 : 1;
  digitalWrite(REVERSE[side], mmPerS < 0);
  analogWrite(POWER[side], constrain(fabs(mmPerS) / FULL_SPEED_MM_S, 0, 1) * 255);
}

void steer() {
  float forward = speed, across = turn * (PI / 180) * TRACK_MM / 2;
  if (tracing) {
    across = (digitalRead(LINE[2]) - digitalRead(LINE[0])) * speed / 2.0;
    if (!digitalRead(LINE[1])) forward = 0;
  }
  latched |= digitalRead(BUTTON);
  bool isThere = tracing && (tag == goal || !seesLine());
  if (latched || isThere || millis() - commandedMs > WATCHDOG_MS) speed = turn = forward = across = 0;
  setWheel(0, forward + across);
  setWheel(1, forward - across);
}

// With nothing in reach, a working sensor gives a long pulse. A dead one gives none, or never ends it.
void measure(long ranges[]) {
  unsigned long rose[RANGERS] = {}, lasted[RANGERS] = {};
  bool stuck[RANGERS];
  for (uint8_t at = 0; at < RANGERS; at++) stuck[at] = digitalRead(ECHO[at]);
  digitalWrite(TRIGGER, HIGH);
  delayMicroseconds(10);
  digitalWrite(TRIGGER, LOW);
  for (unsigned long start = micros(); micros() - start < 20000;) {
    for (uint8_t at = 0; at < RANGERS; at++) {
      if (!digitalRead(ECHO[at])) continue;
      if (!rose[at]) rose[at] = micros();
      lasted[at] = micros() - rose[at];
    }
  }
  for (uint8_t at = 0; at < RANGERS; at++) ranges[at] = rose[at] && !stuck[at] ? lasted[at] * 343 / 2000 : UNKNOWN;
}

// One dead sensor makes its whole end unknown.
void appendNearest(char *text, const long ranges[], uint8_t count) {
  long nearest = FAR_MM;
  for (uint8_t at = 0; at < count; at++) nearest = ranges[at] < nearest ? ranges[at] : nearest;
  if (nearest == UNKNOWN) strcat(text, " -");
  else sprintf(text + strlen(text), " %ld", nearest);
}

void setCompass(uint8_t address, uint8_t value) {
  Wire.beginTransmission(COMPASS);
  Wire.write(address);
  Wire.write(value);
  Wire.endTransmission();
}

// The chip lies flat, with its x axis forward.
int bearing() {
  static int last;
  Wire.beginTransmission(COMPASS);
  Wire.write((uint8_t)0);
  Wire.endTransmission();
  if (Wire.requestFrom(COMPASS, (uint8_t)6) != 6) return last;
  int16_t axes[3];
  for (int16_t &axis : axes) axis = Wire.read(), axis |= Wire.read() << 8;
  return last = (int)(atan2(axes[1] - COMPASS_Y, axes[0] - COMPASS_X) * 180 / PI + 360.5) % 360;
}

void tellState(unsigned long sinceMs) {
  static long earlierMm;
  long ranges[RANGERS];
  measure(ranges);
  noInterrupts();
  long counted = pulses;
  interrupts();
  long odometerMm = counted * MM_PER_PULSE / 2;
  char text[96];
  sprintf(text, "STATE %lu %ld %d %ld %d %lu %d", millis(), odometerMm, bearing(),
          (odometerMm - earlierMm) * 1000 / (long)sinceMs, seesLine(), tag, latched);
  earlierMm = odometerMm;
  appendNearest(text, ranges, AHEAD);
  appendNearest(text, ranges + AHEAD, RANGERS - AHEAD);
  say(text);
}

float volts(uint8_t pin) { return analogRead(pin) * 5.0 / 1023; }

void tellSenses() {
  float values[] = {
      100 * volts(TEMPERATURE) - 50,
      (sound.high - sound.low) / 10.23f,
      20 * volts(LIGHT),
      (vibration.high - vibration.low) / 10.23f,
      (volts(GAS) - CLEAN_AIR_V) * PPM_PER_V,
      100 - 20 * volts(FLAME),
      constrain(100 * (3 * volts(BATTERY) - EMPTY_V) / (FULL_V - EMPTY_V), 0, 100),
  };
  char text[96] = "SENSE";
  for (float value : values) {
    strcat(text, " ");
    dtostrf(value, 1, 1, text + strlen(text));
  }
  say(text);
  sound = vibration = Swing();
}

void setup() {
  Serial.begin(115200);
  Serial1.begin(9600);
  for (uint8_t side = 0; side < 2; side++) pinMode(POWER[side], OUTPUT), pinMode(REVERSE[side], OUTPUT);
  pinMode(TRIGGER, OUTPUT), pinMode(PAN, OUTPUT), pinMode(TILT, OUTPUT), pinMode(BUTTON, INPUT_PULLUP);
  for (uint8_t pin : ECHO) pinMode(pin, INPUT_PULLUP);  // An unplugged one then reads as stuck.
  attachInterrupt(digitalPinToInterrupt(ENCODER[0]), [] { pulses += direction[0]; }, RISING);
  attachInterrupt(digitalPinToInterrupt(ENCODER[1]), [] { pulses += direction[1]; }, RISING);
  // Fast PWM at 50 Hz, counting half microseconds.
  TCCR5A = _BV(COM5A1) | _BV(COM5B1) | _BV(WGM51), TCCR5B = _BV(WGM53) | _BV(WGM52) | _BV(CS51);
  ICR5 = 39999, OCR5A = OCR5B = 3000;
  Wire.begin();
  Wire.setWireTimeout(3000, true);  // Or a loose wire would hang the loop with the motors on.
  setCompass(0x0B, 0x01);
  setCompass(0x09, 0x1D);
}

void loop() {
  listen();
  readTag();
  steer();
  sound.add(analogRead(SOUND));
  vibration.add(analogRead(VIBRATION));
  if (millis() - toldMs >= TICK_MS) {
    unsigned long sinceMs = millis() - toldMs;
    toldMs += sinceMs;
    tellState(sinceMs);
  }
  if (millis() - sensedMs >= SENSE_MS) sensedMs = millis(), tellSenses();
}
