@echo off
rem Runs Isomer on a Java 25 or later. It writes nothing into the folder that it was unpacked in.
rem ISOMER_JAVA_OPTS adds JVM options, separated by spaces. ISOMER_START_CACHE=off does without the start-up cache.
rem No block here is in parentheses, which a path such as "Program Files (x86)" would end.
setlocal EnableExtensions DisableDelayedExpansion
set "ERRORLEVEL="

rem Java opens only paths that the ANSI code page can spell, which a short name always is.
for %%F in ("%~dp0..") do set "ISOMER_ROOT=%%~fF"
if not exist "%ISOMER_ROOT%\libexec\jvm.options" goto parted
for %%F in ("%ISOMER_ROOT%") do set "ISOMER_ROOT=%%~sF"

call :findJava
if not defined ISOMER_JAVA exit /b 1

rem The JVM refuses to start with two collectors or two caches, and a file of options may name a collector.
rem All of the young generation becomes resident, and the JVM would size it by the machine. With a heap of the user's it might warn.
setlocal EnableDelayedExpansion
set "own= !ISOMER_JAVA_OPTS! !JDK_JAVA_OPTIONS! !JAVA_TOOL_OPTIONS! !_JAVA_OPTIONS! "
set "own=%own:"=%"
set "collector=-XX:+UseSerialGC"
set "young=-XX:NewSize=32m"
set "caching=on"
if not "%own:GC =%"=="%own%" set "collector="
if not "%own: @=%"=="%own%" set "collector="
if not "%own:-XX:Flags=%"=="%own%" set "collector="
if not "%own:-XX:VMOptionsFile=%"=="%own%" set "collector="
if not "%own:-Xm=%"=="%own%" set "young="
if not "%own:NewSize=%"=="%own%" set "young="
if not "%own:NewRatio=%"=="%own%" set "young="
if not "%own:HeapSize=%"=="%own%" set "young="
if not "%own:-Xshare=%"=="%own%" set "caching=off"
if not "%own:-XX:Shared=%"=="%own%" set "caching=off"
if not "%own:-XX:AOT=%"=="%own%" set "caching=off"
if not "%own:-XX:ArchiveClassesAtExit=%"=="%own%" set "caching=off"
if not "%own:-XX:DumpLoadedClassList=%"=="%own%" set "caching=off"
if "!ISOMER_START_CACHE!"=="off" set "caching=off"
endlocal & set "ISOMER_HEAP_FLAGS=%collector% %young%" & set "ISOMER_CACHING=%caching%"

rem Each place of the archive has a folder for each Java. Isomer itself checks the cache in it, and makes one.
set "ISOMER_CACHE="
set "ISOMER_CACHE_SLOT="
if not defined ISOMER_JVM set "ISOMER_JVM=quick"
if "%ISOMER_CACHING%"=="off" goto start
if not defined LOCALAPPDATA goto start
set "ISOMER_PLACE=%ISOMER_ROOT:\=-%"
set "ISOMER_CACHE_SLOT=%LOCALAPPDATA%\isomer\start\%ISOMER_PLACE::=%-%ISOMER_VERSION%"
call :findCache "%ISOMER_CACHE_SLOT%"

:start
set "ISOMER_FLAGS="
if "%ISOMER_JVM%"=="quick" set ISOMER_FLAGS="@%ISOMER_ROOT%\libexec\quick.options" %ISOMER_HEAP_FLAGS%
if "%ISOMER_JVM%"=="vectors" set "ISOMER_FLAGS=--add-modules=jdk.incubator.vector"
if not defined ISOMER_FLAGS if not "%ISOMER_JVM%"=="full" goto unknown
rem The JVM refuses the start-up cache with the Vector API's module.
if "%ISOMER_JVM%"=="vectors" set "ISOMER_CACHE="
set "ISOMER_CACHE_FLAG="
if defined ISOMER_CACHE set ISOMER_CACHE_FLAG="-XX:AOTCache=%ISOMER_CACHE%"

"%ISOMER_JAVA%" "@%ISOMER_ROOT%\libexec\jvm.options" %ISOMER_FLAGS% %ISOMER_CACHE_FLAG% %ISOMER_JAVA_OPTS% -Disomer.jvm=%ISOMER_JVM% -cp "%ISOMER_ROOT%\lib\*" dev.isomer.cli.Main %*
set "ISOMER_STATUS=%ERRORLEVEL%"

rem With these statuses Isomer asks to be started again, before it has read or written anything.
if %ISOMER_STATUS% LSS 90 exit /b %ISOMER_STATUS%
if %ISOMER_STATUS% GTR 92 exit /b %ISOMER_STATUS%
if %ISOMER_STATUS%==90 set "ISOMER_CACHE="
if %ISOMER_STATUS%==91 set "ISOMER_JVM=full"
if %ISOMER_STATUS%==92 set "ISOMER_JVM=vectors"
goto start

rem Here and in :under, cd fails on a network share, and popd returns to the user's folder either way.
:findCache
if not exist "%~1" exit /b 0
pushd .
cd /d "%~1" >nul 2>&1
if /i "%CD%"=="%~f1" for %%F in (*.aot) do set "ISOMER_CACHE=%%~fF"
popd
exit /b 0

:parted
>&2 echo isomer.cmd has been parted from the rest of its archive. Put the archive's bin folder on the PATH instead.
exit /b 1

:unknown
>&2 echo ISOMER_JVM must be quick, full or vectors, but is %ISOMER_JVM%.
exit /b 2

rem Sets ISOMER_JAVA to the java.exe of a Java 25 or later, and ISOMER_VERSION to its version, or says that there is none.
rem It tries JAVA_HOME, the PATH and the usual folders.
:findJava
set "ISOMER_JAVA="
set "ISOMER_OLD="

if not defined JAVA_HOME goto onPath
set "ISOMER_TRY=%JAVA_HOME:"=%"
call :folder
if defined ISOMER_JAVA exit /b 0

:onPath
if not defined PATH goto usual
set "ISOMER_PATH=%PATH:"=%"
for %%P in ("%ISOMER_PATH:;=" "%") do if exist "%%~P\java.exe" call :candidate "%%~P\.."
if defined ISOMER_JAVA exit /b 0

:usual
for %%V in ("Eclipse Adoptium" Java Microsoft Zulu "Amazon Corretto" BellSoft Semeru) do call :under "%ProgramFiles%\%%~V"
call :under "%LOCALAPPDATA%\Programs\Eclipse Adoptium"
call :under "%USERPROFILE%\.jdks"
if defined ISOMER_JAVA exit /b 0

rem The java on the PATH may be Oracle's stub or a version manager's, which only running it sees through.
rem Its -fullversion starts no JVM, and prints: openjdk full version "25.0.1+8"
set "ISOMER_FOUND="
set "ISOMER_VERSION="
for %%J in (java.exe) do set "ISOMER_FOUND=%%~$PATH:J"
if not defined ISOMER_FOUND goto none
rem The outer quotes are the pair that cmd strips from a command.
for /f "tokens=2-4" %%A in ('^""%ISOMER_FOUND%" -fullversion 2^>^&1^"') do if "%%~A %%~B"=="full version" set "ISOMER_VERSION=%%~C"
call :version
if defined ISOMER_JAVA exit /b 0

:none
if defined ISOMER_OLD >&2 echo Isomer needs Java 25 or later, and found only Java %ISOMER_OLD%.
if not defined ISOMER_OLD >&2 echo Isomer needs Java 25 or later, and found none.
>&2 echo It looked in JAVA_HOME, on the PATH and in the usual folders.
>&2 echo Install one, for example from https://adoptium.net, and set JAVA_HOME to its folder. A JRE is enough.
exit /b 1

rem Tries each folder in the one given. Wine's cmd expands no wildcard in quotes.
:under
if not exist "%~1" exit /b 0
pushd .
cd /d "%~1" >nul 2>&1
if /i "%CD%"=="%~f1" for /d %%D in (*) do call :candidate "%%~fD"
popd
exit /b 0

:candidate
set "ISOMER_TRY=%~f1"

rem Tries the folder ISOMER_TRY, unless a Java has been found. It starts no process.
:folder
if defined ISOMER_JAVA exit /b 0
set "ISOMER_FOUND=%ISOMER_TRY%\bin\java.exe"
if not exist "%ISOMER_FOUND%" exit /b 0
if not exist "%ISOMER_TRY%\release" exit /b 0
set "ISOMER_VERSION="
for /f "usebackq tokens=1,2 delims==" %%A in ("%ISOMER_TRY%\release") do if "%%A"=="JAVA_VERSION" set ISOMER_VERSION=%%B
if not defined ISOMER_VERSION exit /b 0
set "ISOMER_VERSION=%ISOMER_VERSION:"=%"

rem Takes ISOMER_FOUND if ISOMER_VERSION is new enough.
:version
if not defined ISOMER_VERSION exit /b 0
for /f "delims=.+-" %%M in ("%ISOMER_VERSION%") do if %%M GEQ 25 set "ISOMER_JAVA=%ISOMER_FOUND%"
if not defined ISOMER_JAVA if not defined ISOMER_OLD set "ISOMER_OLD=%ISOMER_VERSION%"
exit /b 0
