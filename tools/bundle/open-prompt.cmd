@echo off
rem Opens a command prompt that has bplab, jupyter, pip and python.
setlocal
title bplab
if not exist "%~dp0python\python.exe" goto not_extracted
call "%~dp0python\activate.cmd"
pushd "%~dp0"
"%ComSpec%" /d /k bplab --help
exit /b

:not_extracted
echo 请先解压整个压缩包，再双击解压出来的 open-prompt.cmd。
echo Extract the whole zip first, and then double-click the extracted open-prompt.cmd.
pause
exit /b 1
