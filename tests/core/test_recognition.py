"""Names as devices, loggers and people write them: `device | metric [unit] {class}`."""

import re

import pytest

from tests.support.samples import series_of
from vedette.core.recognition import recognise, unit_of
from vedette.core.series import Series

NAMES = {
    "cold storage": """
        freezer-1 | temperature; fridge | tempc; Kühlraum Temperatur; Kuehlschrank [°C]
        Tiefkühltruhe | temp; vriezer | temperatuur; Chambre froide (°C); Cámara frigorífica [°C]
        geladeira | temp; outdoor freezer | temperature; garden-fridge | temperature
        freezer | external_temperature; sensor.garage_freezer_temperature [°F] {temperature}
        walk-in | T1 (°C); coldroom | return_air [°C]; water cooler | temp; boiler room freezer | temp
        esp32-fridge | DS18B20.Temperature; fridge | glycol_temp
    """,
    "temperature": """
        T1 (°C); tempc; B RmTemp (°F); weather station | indoor_temp; weather | tempinf; TEMP °C
        weather station | temperature_in; Temperature_Celsius(℃); garden room | temperature; Raumtemperatur
        Temp, °C (LGR S/N: 70044556); ext_temp; external_temperature; L1_room_temp (°C); ground floor temp
        garden | greenhouse_temp; boiler | temp_out; chiller | T_out [°C]; meat_core_temperature
        esp-1 | temp; hive3_temperature; ref_temp [°C]; Température salon; August | temperature
        garden | hive_temp; x [K]
    """,
    "equipment temperature": """
        freezer | evap_temp; glycol_out [°C]; outlet [°C]; water_out [°C]; cpu_temp
        fridge | device_temperature; freezer | ESP32.Temperature; Vorlauftemperatur; RTU_1 SuplAirTemp (°F)
        fridge | internal_temperature; fridge | switch:0.temperature.tC; outdoor_unit_temp
        MODULE_TEMPERATURE; freezer | compressor_temp; battery_temperature; spindle.bearing.temp
        Rücklauf [°C]; inverter | temp
    """,
    "water temperature": """
        pond | temperature; Wassertemperatur; garden pond | temp; outdoor pool temp; wtr_1 [°C]
    """,
    "outdoors": """
        T_out (°C); Outside Temperature (°C); RTU_1 OutAirTemp (°F); Außentemperatur; buitentemperatuur
        freezer | outdoor_temp; weather station | tempf; Température extérieure; Temperatura exterior
        outTemp; feels_like [°C]; freezer_outside_temp; Soil Temperature (°C)
    """,
    "weather": """
        RH_out (%); rain (mm); dailyrainin; windspeedmph; winddir; Windspeed (m/s); baromrelin
        Tdewpoint (°C); Press_mm_hg (mmHg); Atmospheric pressure(hPa); BME280.Pressure [hPa]; Luftdruck
        weather | humidity; Niederschlag [mm]; windgustmph; x [mm] {precipitation}
    """,
    "light": "illuminance_lux; PAR (µmol/m²/s); solarradiation; uv; x [lx]; IRRADIATION",
    "sound": "loudness [dBFS]; freezer | loudness_low [dBFS]",
    "setting": """
        setpoint (°C); occupied_heating_setpoint; freezer | target_temperature; Solltemperatur
        valve_pct (%); local_temperature_calibration; color_temp; ZoneTempSP [°F]; power_limit [W]; set_temp
        fan_pct (%)
    """,
    "humidity": """
        RH_1 (%); FlatA_Hum (%); weather | humidityin; Luftfeuchtigkeit; Humidité; humedad; x [%RH]
        Humidity(%rh); weather station | indoor_humidity; umidade; luchtvochtigheid; relative humidity
    """,
    "co2": """
        co2; FlatA_CO2 (ppm); Carbon dioxide(ppm); SCD40.CarbonDioxide; eCO2; x [ppm] {carbon_dioxide}; CO₂
    """,
    "carbon monoxide": "co; co_ppm; carbon_monoxide [ppm]; Garage CO (ppm)",
    "oxygen": """
        do; 522cd38a DO (mg/L); dissolved_oxygen; o2; Sauerstoff; oxígeno disuelto; pond_do; DO1 [mg/L]
    """,
    "ph": "ph; 522cd38a pH; x [pH]",
    "soil moisture": """
        soilmoisture1; Water Content 1 (m³/m³); Bodenfeuchte [%]; x [%] {moisture}; humedad del suelo
    """,
    "pressure": "pressure [bar]; air_pressure [psi]; suction_pressure; Wasserdruck; filter pressure [hPa]",
    "water meter": """
        water (L); Fussey Water (m³); water_meter; Wasserzähler; well | total [L]; x [m³] {water}
    """,
    "gas meter": "gas (m³); gas_delivered; Gaszähler; x [m³] {gas}; gas [kWh]",
    "energy meter": """
        use_low (kWh); ENERGY.Total [kWh]; Active energy Wh (A); inverter | grid_import [kWh]; energie
        return_low (kWh); Einspeisung [kWh]; electricity_returned_1
    """,
    "solar meter": "pv_yield [kWh]; energy_produced [kWh]; opwek (kWh)",
    "power": """
        fan_power; ac_power_2 (W); apower; Leistung; lights [W]; inverter | load_power; puissance; x [A]
    """,
    "compressor": "Refrigerator (W); L1_compressor; fridge plug | power; Kühlschrank Leistung",
    "solar": "pv_power; inverter | ac_power; Wechselrichter [W]",
    "level": """
        water content (L); tank.level; Füllstand [%]; water_level [cm]; rain butt [L]; rain_tank_level
    """,
    "battery": """
        battery; battery [%]; battery_level; batt [%]; battery_voltage; BatV; x [%] {battery}; vbat [mV]
    """,
    "water flow": "Flow rate; x [L/min]; Durchfluss; x [m³/h]",
    "switch": "occupancy; L1_defrost; relay.0; battery_low; x {battery}; x {motion}; door_closed; x {power}",
    "door": "door; contact; door_open; x {window}; Haustür; front door",
    "detector": "water_leak; smoke; x {moisture}; x {gas}; temp_alarm; smoke_detected; x {carbon_monoxide}",
    "unknown": """
        tank | rssi; drain; grain [kg]; strain; winding; rainwater; fan_rpm; position; uv_lamp_hours
        cond (µS/cm); power_factor; voltage; L1_superheat; delta_t [°C]; air_flow [m³/h]; sound_level; DO1
        weight; template; wh65batt; smoke_density; door_count; attempt; setpoint_error [°C]
        temperature_unit; radiation
    """,
}


@pytest.mark.parametrize("quantity", NAMES)
def test_names_in_many_styles(quantity):
    names = re.split(r"\s*[;\n]\s*", NAMES[quantity].strip())
    found = {name: recognise(series_of(name)).name for name in names}
    assert {name: other for name, other in found.items() if other != quantity} == {}


def test_titles_and_tags_count():
    assert recognise(Series("0x00158d", "temperature", device_title="Freezer")).name == "cold storage"
    assert recognise(Series("logger", "ch1", title="Outside temperature")).name == "outdoors"
    assert recognise(Series("logger", "temp", (("place", "pond"),))).name == "water temperature"


@pytest.mark.parametrize(
    ("metric", "unit"),
    [("T1 (°C)", "°C"), ("tempf", "°F"), ("temp_f", "°F"), ("Power (A)", ""), ("temp", "")],
)
def test_a_name_may_give_the_unit(metric, unit):
    assert unit_of(Series("", metric)) == unit
