# INFLUXDB EXPORT: 1677-09-21T00:12:43Z - 2262-04-11T23:47:16Z
# DDL
CREATE DATABASE home WITH NAME autogen
# DML
# CONTEXT-DATABASE:_internal
# CONTEXT-RETENTION-POLICY:monitor
runtime,hostname=a Alloc=5i 1727990000000000000
# CONTEXT-DATABASE:home
# CONTEXT-RETENTION-POLICY:autogen
# writing tsm data
disk,device=sda1,host=a,path=/my\ disk used=50i 1727990000000000000
°C,domain=sensor,entity_id=fridge friendly_name_str="Fridge, big" 1727990000000000000
°C,domain=sensor,entity_id=fridge value=4 1727990000000000000
# writing wal data
°C,domain=sensor,entity_id=fridge value=4.5 1727990060000000000
